/*
 * In a region, a thread's own time goes to what it does, and a wait at a barrier follows its blame.
 * Three kinds of waiting show no cause at their own tick, and waits_explain() shares those out.
 */
#include <math.h>

#include "findings/ledger/accounts.h"
#include "findings/ledger/waits.h"
#include "profile/place.h"

/* Thread time in one construct. */
struct construct_time {
    struct charges charges;
    double useful_ns;
    double busiest_ns; /* one thread's useful work */
    double task_ns;    /* useful work in tasks */
    double other_ns;   /* all but useful work */
    double uneven_ns;
    double steady_ns;
    bool runs_tasks;
    bool is_fixed; /* each thread's part is settled in advance, as under a static schedule */
};

static bool waits_for_team(enum state state)
{
    return state == STATE_BARRIER || state == STATE_TASKWAIT || state == STATE_IDLE;
}

static bool is_own_time(const struct context *context)
{
    return context->measure == MEASURE_TIME && !waits_for_team(context->state);
}

static bool is_blame_of_team(const struct context *context)
{
    return context->measure == MEASURE_BLAME && context->state != STATE_LOCK;
}

static bool is_stall(const struct context *context)
{
    return (context->flags & (CONTEXT_UNATTRIBUTED | CONTEXT_STOPPED)) == CONTEXT_UNATTRIBUTED;
}

/* For waiting, the useful work of a `single` is a cause too. */
static struct activity culprit_of(const struct account *account, const struct context *context)
{
    struct activity activity = activity_of(account->keeper->activities, context);

    if (!activity.cause && is_in_single(account->keeper->profile, context))
        return (struct activity){CAUSE_SERIAL, 1, 0};
    return activity;
}

/* Returns the part that is work which the team shares. */
static double add_own_time(const struct account *account, struct team_time *team,
                           const struct charge *charge)
{
    const struct profile *profile = account->keeper->profile;
    const struct context *context = charge->context;
    struct activity activity = activity_of(account->keeper->activities, context);
    double ns = unstolen_ns(profile, charge);

    team->own_ns[CAUSE_UNEXPLAINED] += charge->ns - ns;
    team->own_ns[activity.cause] += ns * activity.part;
    team->demands_ns[demand_of(account, context, activity.cause)] += charge->ns;
    return is_in_single(profile, context) ? 0 : ns * (1 - activity.part);
}

static void add_waiter(const struct account *account, struct team_time *team,
                       const struct charge *charge)
{
    if (charge->context->flags & CONTEXT_RUNNABLE)
        team->queued_ns += charge->ns;
    team->stolen_waiting_ns += charge->ns * stolen_part(account->keeper->profile, charge);
}

static void add_blame(const struct account *account, struct team_time *team,
                      struct construct_time *construct, const struct charge *charge)
{
    const struct context *context = charge->context;

    if (context->state == STATE_LOCK) {
        if (context->flags & CONTEXT_UNATTRIBUTED || context->cause_state != STATE_WORK ||
            !context->construct)
            team->idle_lock_ns += charge->ns;
    } else if (is_stall(context)) {
        team->stalled_ns += charge->ns;
    } else {
        struct activity activity = culprit_of(account, context);

        team->blamed_ns[activity.cause] += charge->ns * activity.part;
        construct->uneven_ns += charge->ns * (1 - activity.part);
    }
}

/* What the threads' useful work alone would make them wait, less what chance can account for. */
static double steady_ns(const struct account *account, const struct construct_time *construct)
{
    double period_ns = (double)recording_period_ns(&account->keeper->profile->recording);
    double spread_ns = MAX(construct->busiest_ns * account->threads - construct->useful_ns, 0);
    /* BPF samples threads at once, so only a tick at which one has no work can set them apart. */
    double chance_ns =
        construct->other_ns +
        (account->keeper->profile->recording.sampler == SAMPLER_PERF ? construct->useful_ns : 0);
    double variance = chance_ns * period_ns * MAX(account->threads - 1, 0);
    double beyond_two_sigma_ns = sqrt(MAX(spread_ns * spread_ns - 4 * variance, 0));

    /* Where work goes to whoever is free, a thread that was held up simply does less. */
    return construct->is_fixed ? beyond_two_sigma_ns
                               : MIN(beyond_two_sigma_ns, construct->uneven_ns);
}

static struct construct_time add_construct(const struct account *account, struct team_time *team,
                                           struct charges charges)
{
    const struct profile *profile = account->keeper->profile;
    const struct frame *frame = profile_frame(profile, charges.begin->context->construct);
    struct construct_time construct = {.charges = charges};
    double thread_ns = 0;

    FOR_EACH_CHARGE (charge, charges) {
        double useful_ns = is_own_time(charge->context) ? add_own_time(account, team, charge) : 0;

        if (charge->context->measure == MEASURE_BLAME)
            add_blame(account, team, &construct, charge);
        if (charge > charges.begin && charge->thread != charge[-1].thread)
            thread_ns = 0;
        if (charge->context->measure != MEASURE_TIME)
            continue;
        if (waits_for_team(charge->context->state))
            add_waiter(account, team, charge);
        thread_ns += useful_ns;
        team->all_ns += charge->ns;
        construct.busiest_ns = MAX(construct.busiest_ns, thread_ns);
        construct.useful_ns += useful_ns;
        construct.other_ns += charge->ns - useful_ns;
        construct.task_ns += place_is_in_task(profile, charge->context->stack) ? useful_ns : 0;
    }
    construct.runs_tasks = construct.task_ns > construct.useful_ns / 2;
    construct.is_fixed = frame->schedule <= SCHEDULE_STATIC &&
                         frame->construct != CONSTRUCT_SECTIONS && !construct.runs_tasks;
    construct.steady_ns = steady_ns(account, &construct);
    team->useful_ns += construct.useful_ns;
    team->uneven_ns += construct.uneven_ns;
    team->steady_ns += construct.steady_ns;
    team->passing_ns += MAX(construct.uneven_ns - construct.steady_ns, 0);
    return construct;
}

/* A lock is held at least while others wait for its holder, and all of them can wait at once. */
static void book_time_held(const struct account *account, const struct charge *blame)
{
    const struct context *context = blame->context;
    uint32_t group = lock_group_of(account->keeper->ledger->locks, context->lock);
    bool holder_is_known =
        context->lock_site || !(context->flags & (CONTEXT_INFERRED | CONTEXT_UNATTRIBUTED));
    bool is_useful = context->cause_state == STATE_BLOCKED ||
                     (context->cause_state == STATE_WORK &&
                      !activity_of(account->keeper->activities, context).cause);

    if (holder_is_known && is_useful &&
        !lock_group_has_sections(account->keeper->ledger->locks, group))
        book_indivisible(account,
                         (struct ledger_key){.cause = CAUSE_LOCK,
                                             .construct = context->construct,
                                             .subject = group},
                         blame->ns / MAX(account->threads - 1, 1));
}

static void book_charge(const struct account *account, const struct explained_waits *waits,
                        const struct charge *charge, struct ledger_key imbalance,
                        double imbalance_per_uneven)
{
    const struct context *context = charge->context;
    struct ledger_key key = {.construct = context->construct, .stack = context->stack};

    if (is_own_time(context)) {
        struct activity activity = activity_of(account->keeper->activities, context);

        book_own_time(account, charge, activity);
        key.cause = activity.cause;
        key.subject = activity.subject;
        book_waiting(account, key,
                     unstolen_ns(account->keeper->profile, charge) * activity.part *
                         waits->after_effect[activity.cause]);
    } else if (!is_blame_of_team(context)) {
        if (context->measure == MEASURE_BLAME)
            book_time_held(account, charge);
    } else if (is_stall(context)) {
        book_waiting(account,
                     (struct ledger_key){.cause = CAUSE_BARRIERS, .construct = key.construct},
                     charge->ns * waits->synchronising_part);
        book_waiting(account, imbalance, charge->ns * waits->stalled_imbalance_part);
    } else {
        struct activity activity = culprit_of(account, context);
        struct ledger_key blamed = {activity.cause,   0,
                                    key.construct,    key.stack,
                                    activity.subject, activity.cause == CAUSE_SERIAL};

        book_waiting(account, blamed,
                     charge->ns * activity.part * waits->blame_kept[activity.cause]);
        imbalance.stack = context->stack;
        book_waiting(account, imbalance, charge->ns * (1 - activity.part) * imbalance_per_uneven);
    }
}

static void book_construct(const struct account *account, const struct explained_waits *waits,
                           const struct construct_time *construct)
{
    struct ledger_key key = {.cause = CAUSE_IMBALANCE,
                             .construct = construct->charges.begin->context->construct,
                             .subject = construct->runs_tasks ? UNEVEN_TASKS : 0};
    double passing_ns = MAX(construct->uneven_ns - construct->steady_ns, 0);
    double imbalance_ns =
        construct->steady_ns * waits->steady_part + passing_ns * waits->passing_imbalance_part;

    FOR_EACH_CHARGE (charge, construct->charges)
        book_charge(account, waits, charge, key,
                    construct->uneven_ns > 0 ? imbalance_ns / construct->uneven_ns : 0);
    /* After `nowait`, the waiting is in a later construct. */
    if (construct->uneven_ns <= 0)
        book_waiting(account, key, imbalance_ns);
    /* Threads that are free to take work wait only for a piece that cannot be split. */
    if (!construct->is_fixed)
        book_indivisible(account, key, imbalance_ns / MAX(account->threads - 1, 1));
    book_waiting(account, (struct ledger_key){.cause = CAUSE_BARRIERS, .construct = key.construct},
                 passing_ns * waits->passing_jitter_part +
                     construct->steady_ns * waits->steady_jitter_part);
}

/* A worker that a stop catches on its way to the region stays away for all of it. */
static double absent_while_stopped_ns(const struct account *account)
{
    g_autoptr(Tally) stopped = tally_new();

    FOR_EACH_CHARGE (charge, account->charges) {
        if (charge->context->flags & CONTEXT_STOPPED && charge->context->measure == MEASURE_TIME)
            tally_add(stopped, charge->thread, (uint64_t)charge->ns);
    }
    return MAX(
        (double)tally_largest(stopped).amount * account->threads - (double)tally_total(stopped), 0);
}

void book_team_account(struct account *account)
{
    g_autoptr(GArray) constructs = g_array_new(FALSE, FALSE, sizeof(struct construct_time));
    struct team_time team = {
        .threads = account->threads,
        .forks_ns = account->forks_ns * account->threads,
        .idle_queued_ns = account->idle_queued_ns,
        .load_share = account->capacity->load_share,
        .starts_threads = account->capacity->starts_threads,
        .stalls_are_unseen = account->keeper->profile->recording.sampler == SAMPLER_PERF &&
                             !account->capacity->is_passive && !account->capacity->starts_threads,
    };

    for (struct charges rest = account->charges; !charges_are_empty(rest);) {
        struct construct_time construct =
            add_construct(account, &team, charges_take_construct(&rest));

        g_array_append_val(constructs, construct);
    }
    team.absent_ns = MAX(account->wall_ns * account->threads - team.all_ns, 0);
    account_weigh(account, team.demands_ns);

    double stopped_ns = team.absent_ns ? MIN(absent_while_stopped_ns(account), team.absent_ns) : 0;
    book_waiting(account, (struct ledger_key){.cause = CAUSE_STOPPED}, stopped_ns);
    team.absent_ns -= stopped_ns;

    struct explained_waits waits = waits_explain(&team);
    for (guint i = 0; i < constructs->len; i++)
        book_construct(account, &waits, &g_array_index(constructs, struct construct_time, i));
    book_waiting(account, (struct ledger_key){.cause = CAUSE_FORKS},
                 waits.late_ns * waits.synchronising_part);

    /* Among threads that take turns, those that are missing from a team have yet to get a CPU. */
    bool absent_are_late = capacity_is_short_of_cpus(account->capacity) && !account->is_narrow;
    book_waiting(account,
                 (struct ledger_key){.cause = absent_are_late ? CAUSE_FORKS : CAUSE_SERIAL},
                 team.absent_ns - waits.late_ns);
    book_waiting(account, (struct ledger_key){.cause = CAUSE_UNEXPLAINED}, waits.unexplained_ns);
}
