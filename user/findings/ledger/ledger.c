#include "findings/ledger/ledger.h"

#include <math.h>

#include "base/intern.h"
#include "findings/ledger/accounts.h"
#include "profile/place.h"
#include "query/mpi/rank_blame.h"

/* A region's time in one process, before the wall time is shared out. */
struct region_time {
    struct account account;
    double thread_ns;
    uint32_t team_size;
};

static struct region_time measure_region(struct account account)
{
    struct region_time time = {.account = account};
    g_autoptr(Tally) wall_by_size = tally_new();

    FOR_EACH_CHARGE (charge, account.charges) {
        if (charge->context->measure == MEASURE_WALL)
            tally_add(wall_by_size, charge->context->team_size, (uint64_t)charge->ns);
        else if (charge->context->measure == MEASURE_TIME)
            time.thread_ns += charge->ns;
    }
    time.account.wall_ns = (double)tally_total(wall_by_size);
    time.team_size = usual_team_size(wall_by_size);
    return time;
}

/* The wall time for which a region's team is not all there. */
static double absent_wall_ns(const struct region_time *time)
{
    return MAX(time->account.wall_ns - time->thread_ns / time->team_size, 0);
}

/*
 * Regions that are open at once are each charged the wall time. The excess comes first off those
 * whose threads are away, as they are in an inner region, and then off all alike.
 */
static void share_wall_time(struct region_time *times, guint count, double open_ns,
                            double idle_queued_ns)
{
    double wall_ns = 0;
    double absent_ns = 0;

    for (guint i = 0; i < count; i++) {
        wall_ns += times[i].account.wall_ns;
        absent_ns += absent_wall_ns(&times[i]);
    }

    double away_ns = CLAMP(wall_ns - open_ns, 0, absent_ns);
    double scale = MIN(open_ns / MAX(wall_ns - away_ns, 1), 1);
    for (guint i = 0; i < count; i++) {
        struct account *account = &times[i].account;
        double absent_share = absent_wall_ns(&times[i]) / MAX(absent_ns, 1);

        account->idle_queued_ns = idle_queued_ns * absent_share;
        account->wall_ns = (account->wall_ns - away_ns * absent_share) * scale;
        account->threads = MAX(times[i].team_size, times[i].thread_ns / MAX(account->wall_ns, 1));
    }
}

/* Maps the place of each fork call to the account that it opens. */
static GHashTable *regions_by_fork(const struct profile *profile, struct region_time *times,
                                   guint count)
{
    GHashTable *regions = g_hash_table_new(NULL, NULL);

    for (guint i = 0; i < count; i++) {
        FOR_EACH_CHARGE (charge, times[i].account.charges) {
            uint32_t opener = profile_stack(profile, charge->context->stack)->parent;

            if (charge->context->measure == MEASURE_WALL)
                g_hash_table_insert(regions, GUINT_TO_POINTER(place_of_stack(profile, opener)),
                                    &times[i].account);
        }
    }
    return regions;
}

static void book_process(struct bookkeeper *keeper, struct charges charges,
                         const struct capacity *capacity)
{
    const struct process_summary *process =
        summary_process(keeper->ledger->summary, charges.begin->process);
    struct account serial = {.keeper = keeper,
                             .capacity = capacity,
                             .wall_ns = (double)(process->serial_ns + process->unknown_ns)};
    g_autoptr(GArray) list = g_array_new(FALSE, FALSE, sizeof(struct region_time));

    if (!charges.begin->context->region)
        serial.charges = charges_take_region(&charges);
    while (!charges_are_empty(charges)) {
        uint32_t region = charges.begin->context->region;
        struct region_time time =
            measure_region((struct account){.keeper = keeper,
                                            .capacity = capacity,
                                            .charges = charges_take_region(&charges),
                                            .region = region});

        g_array_append_val(list, time);
    }

    struct region_time *times = (void *)list->data;
    g_autoptr(GHashTable) regions = regions_by_fork(keeper->profile, times, list->len);
    share_wall_time(times, list->len, MAX((double)process->wall_ns - serial.wall_ns, 0),
                    capacity->idle_queued_ns);
    if (serial.wall_ns > 0)
        book_serial_account(&serial, regions);
    for (guint i = 0; i < list->len; i++) {
        if (times[i].account.wall_ns > 0)
            book_team_account(&times[i].account);
    }
}

/* The wall time, on the rank that waits, that a total of blame for MPI stands for; or 0. */
static double mpi_blame_ns(const struct selection *selection, const struct total *total)
{
    const struct context *context = profile_context(selection->profile, total->context);
    bool stays_on_call = context->measure == MEASURE_BLAME && context_awaits_mpi(context) &&
                         selection_rates_thread(selection, total->thread);

    return context->flags & CONTEXT_OTHER_RANK || stays_on_call
               ? (double)total->amount / MAX(context->team_size, 1)
               : 0;
}

static void follow_mpi_blame(struct bookkeeper *keeper)
{
    const struct selection *selection = keeper->ledger->summary->selection;
    const struct profile *profile = keeper->profile;
    double blame_ns = 0;

    for (guint i = 0; i < selection->totals->len; i++)
        blame_ns += mpi_blame_ns(selection, selection_total(selection, i));
    if (blame_ns <= 0)
        bookkeeper_entry(keeper, (struct ledger_key){.cause = CAUSE_MPI_CALL, .stays = true})
            ->lost_ns += keeper->mpi_ns;
    for (guint i = 0; blame_ns > 0 && i < selection->totals->len; i++) {
        const struct total *total = selection_total(selection, i);
        const struct context *context = profile_context(profile, total->context);
        double share = mpi_blame_ns(selection, total) / blame_ns;
        struct ledger_key key = {.cause = CAUSE_MPI_CALL, .stack = context->stack, .stays = true};

        if (context->flags & CONTEXT_OTHER_RANK) {
            key.cause = CAUSE_LATE_RANK;
            key.subject =
                profile_process(profile, profile_thread(profile, total->thread)->process)->rank;
            key.stays = !context->construct;
        }
        if (share > 0)
            bookkeeper_entry(keeper, key)->lost_ns += keeper->mpi_ns * share;
    }
}

/* Processes that follow one another can share a tick, so their times may exceed the run's a bit. */
static void fit_to_wall_time(struct bookkeeper *keeper)
{
    struct ledger *ledger = keeper->ledger;
    double wall_ns = (double)selection_wall_ns(ledger->summary->selection);
    double booked_ns = 0;

    for (guint i = 0; i < ledger->entries->len; i++)
        booked_ns += ledger_entry(ledger, i)->lost_ns + ledger_entry(ledger, i)->useful_ns;
    for (guint i = 0; booked_ns > wall_ns && i < ledger->entries->len; i++) {
        ledger_entry(ledger, i)->lost_ns *= wall_ns / booked_ns;
        ledger_entry(ledger, i)->useful_ns *= wall_ns / booked_ns;
    }

    const struct recording *recording = &keeper->profile->recording;
    double rest_ns = MAX(wall_ns - booked_ns, 0);
    double unseen_ns =
        MIN((double)(recording->lost * recording_period_ns(recording)) / ledger->threads, rest_ns);

    bookkeeper_entry(keeper, (struct ledger_key){.cause = CAUSE_UNKNOWN})->lost_ns += unseen_ns;
    bookkeeper_entry(keeper, (struct ledger_key){.cause = CAUSE_OUTSIDE, .stays = true})->lost_ns =
        rest_ns - unseen_ns;
}

static void book_processes(struct bookkeeper *keeper)
{
    struct ledger *ledger = keeper->ledger;
    g_autoptr(GArray) list = charges_new(ledger->summary);
    struct charges rest = {(struct charge *)list->data, (struct charge *)list->data + list->len};
    const struct process *leader = summary_leading_process(ledger->summary);
    double neighbours = processes_per_host(ledger->summary);

    while (!charges_are_empty(rest)) {
        uint32_t index = rest.begin->process;
        struct charges charges = charges_take_process(&rest);
        struct capacity *capacity = &ledger->capacities[index];

        *capacity = capacity_measure(ledger->summary, charges, neighbours);
        book_process(keeper, charges, capacity);
        if (profile_process(keeper->profile, index) == leader)
            ledger->threads = capacity->usable;
    }
}

struct ledger *ledger_new(const struct summary *summary)
{
    if (summary->selection->some_threads)
        return NULL;

    struct ledger *ledger = g_new(struct ledger, 1);
    /* The first entry has the key of all zeros. */
    *ledger =
        (struct ledger){summary,
                        g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct ledger_entry)), 1),
                        g_new0(struct capacity, summary->processes->len + 1),
                        lock_groups_new(summary->selection),
                        1,
                        1};

    struct bookkeeper keeper = {
        .ledger = ledger,
        .profile = summary->profile,
        .keys = intern_table_new(sizeof(struct ledger_key)),
        .constructs = intern_table_new(2 * sizeof(uint32_t)),
    };
    keeper.activities = activities_new(summary->selection, ledger->locks);
    book_processes(&keeper);
    follow_mpi_blame(&keeper);
    fit_to_wall_time(&keeper);
    activities_free(keeper.activities);
    intern_table_free(keeper.keys);
    intern_table_free(keeper.constructs);
    return ledger;
}

void ledger_free(struct ledger *ledger)
{
    if (!ledger)
        return;
    g_array_unref(ledger->entries);
    lock_groups_free(ledger->locks);
    g_free(ledger->capacities);
    g_free(ledger);
}

static int by_loss(const void *left, const void *right)
{
    const struct loss *a = left, *b = right;

    return (a->ns < b->ns) - (a->ns > b->ns);
}

GArray *ledger_losses(const struct ledger *ledger)
{
    GArray *losses = g_array_new(FALSE, FALSE, sizeof(struct loss));
    double by_cause[CAUSE_COUNT] = {0};
    struct loss loss = {0};

    for (guint i = 0; i < ledger->entries->len; i++)
        by_cause[ledger_entry(ledger, i)->key.cause] += ledger_entry(ledger, i)->lost_ns;
    for (int cause = CAUSE_NONE + 1; cause < CAUSE_COUNT; cause++) {
        loss = (struct loss){cause_kind(cause), loss.ns + by_cause[cause]};
        if (cause + 1 < CAUSE_COUNT && g_str_equal(cause_kind(cause + 1), loss.kind))
            continue;
        if (round(loss.ns) > 0)
            g_array_append_val(losses, loss);
        loss.ns = 0;
    }
    g_array_sort(losses, by_loss);
    return losses;
}

double ledger_useful_ns(const struct ledger *ledger)
{
    double useful_ns = 0;

    for (guint i = 0; i < ledger->entries->len; i++)
        useful_ns += ledger_entry(ledger, i)->useful_ns;
    return useful_ns;
}
