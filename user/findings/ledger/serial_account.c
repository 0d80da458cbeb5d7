/*
 * While no region is open, the wall time goes to what the primary thread does. Other threads share
 * it, as far as they work or queue for a lock. One of them may be the primary at other times.
 */
#include "findings/ledger/accounts.h"
#include "profile/place.h"

/* A worker waits for a CPU or a lock here only as it starts or ends. */
static bool is_at_it(const struct account *account, const struct charge *charge,
                     enum measure measure)
{
    enum state state = charge->context->state;

    return charge->context->measure == measure &&
           (state == STATE_WORK ||
            ((state == STATE_LOCK || state == STATE_PREEMPTED) &&
             !profile_thread(account->keeper->profile, charge->thread)->openmp));
}

/* A holder that sleeps has work to do as well, as its waiters have. */
static double sleeping_holders_ns(const struct account *account)
{
    double waiting_ns = 0;
    double for_sleepers_ns = 0;

    FOR_EACH_CHARGE (charge, account->charges) {
        const struct context *context = charge->context;

        if (context->measure != MEASURE_BLAME || context->state != STATE_LOCK || context->team_size)
            continue;
        waiting_ns += charge->ns;
        for_sleepers_ns += context->cause_state == STATE_BLOCKED ? charge->ns : 0;
    }
    return for_sleepers_ns / MAX(waiting_ns / account->wall_ns, 1);
}

/* Appends the other threads' charges, and returns their sum. None can outlast the account. */
static double add_other_threads(const struct account *account, GArray *shares)
{
    g_autoptr(Tally) as_primary = tally_new();
    g_autoptr(Tally) in_all = tally_new();
    g_autoptr(Tally) asleep = tally_new();
    double sum_ns = 0;

    FOR_EACH_CHARGE (charge, account->charges) {
        if (is_at_it(account, charge, MEASURE_WALL))
            tally_add(as_primary, charge->thread, (uint64_t)charge->ns);
        else if (is_at_it(account, charge, MEASURE_TIME))
            tally_add(in_all, charge->thread, (uint64_t)charge->ns);
        else if (charge->context->measure == MEASURE_WALL &&
                 charge->context->state == STATE_BLOCKED)
            tally_add(asleep, charge->thread, (uint64_t)charge->ns);
    }
    FOR_EACH_CHARGE (charge, account->charges) {
        struct charge share = *charge;
        double all_ns =
            is_at_it(account, charge, MEASURE_TIME) ? (double)tally_get(in_all, charge->thread) : 0;
        double beside_ns = all_ns ? all_ns - (double)tally_get(as_primary, charge->thread) : 0;

        /* Beyond the time that another primary sleeps, one of OpenMP's was at a region's edge. */
        if (profile_thread(account->keeper->profile, charge->thread)->openmp)
            beside_ns =
                MIN(beside_ns, (double)(tally_total(asleep) - tally_get(asleep, charge->thread)));
        if (beside_ns <= 0)
            continue;
        share.ns *= MIN(account->wall_ns, beside_ns) / all_ns;
        sum_ns += share.ns;
        g_array_append_val(shares, share);
    }
    return sum_ns;
}

/* A primary thread that sleeps while others work is taken to wait for them, as in a join. */
static void add_primary(const struct account *account, GArray *shares, double others_ns)
{
    double asleep_ns = 0;

    FOR_EACH_CHARGE (charge, account->charges) {
        if (charge->context->measure == MEASURE_WALL && charge->context->state == STATE_BLOCKED)
            asleep_ns += charge->ns;
    }
    FOR_EACH_CHARGE (charge, account->charges) {
        struct charge share = *charge;

        if (charge->context->measure != MEASURE_WALL)
            continue;
        if (charge->context->state == STATE_BLOCKED)
            share.ns *= MAX(1 - others_ns / asleep_ns, 0);
        g_array_append_val(shares, share);
    }
}

static void book_share(struct account *account, const struct charge *share, GHashTable *regions)
{
    struct activity activity = activity_of(account->keeper->activities, share->context);
    uint32_t place = place_of_stack(account->keeper->profile, share->context->stack);
    struct account *opened = activity.cause == CAUSE_FORKS
                                 ? g_hash_table_lookup(regions, GUINT_TO_POINTER(place))
                                 : NULL;
    struct account booked = *account;

    if (opened) {
        opened->forks_ns += share->ns / account->threads;
        booked.region = opened->region;
    }
    book_own_time(&booked, share, activity);
}

void book_serial_account(struct account *account, GHashTable *regions)
{
    g_autoptr(GArray) list = g_array_new(FALSE, FALSE, sizeof(struct charge));
    double holders_ns = sleeping_holders_ns(account);
    double all_ns = holders_ns;
    double demands_ns[DEMANDS] = {0};

    add_primary(account, list, add_other_threads(account, list));

    struct charges shares = {(struct charge *)list->data, (struct charge *)list->data + list->len};
    FOR_EACH_CHARGE (share, shares) {
        all_ns += share->ns;
        demands_ns[demand_of(account, share->context,
                             activity_of(account->keeper->activities, share->context).cause)] +=
            share->ns;
    }
    account->threads = all_ns / account->wall_ns;
    account_weigh(account, demands_ns);
    FOR_EACH_CHARGE (share, shares)
        book_share(account, share, regions);
    book_waiting(account, (struct ledger_key){.cause = CAUSE_BLOCKED}, holders_ns);
}
