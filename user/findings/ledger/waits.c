#include "findings/ledger/waits.h"

/*
 * Threads do not leave a barrier or a fork together. One that leaves later by some time waits that
 * much longer, and is then awaited for as long at the next barrier. Both show as uneven time.
 */
#define UNEVEN_PER_SYNCHRONISING 2

/*
 * Under the perf sampler, the casebook's programs with tiny regions and barriers wait up to six
 * times as long as they run the runtime's own code. Those with uneven work wait twenty times as
 * long or more.
 */
#define WAITING_PER_RUNTIME 8

static double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : 0;
}

/* Whether the wait for a thread would remain as imbalance, if only that cause were removed. */
static bool may_hide_imbalance(enum cause cause)
{
    return cause != CAUSE_SERIAL && cause != CAUSE_STOPPED && cause != CAUSE_LATE_RANK &&
           cause != CAUSE_DISPATCH && cause != CAUSE_BARRIERS && cause != CAUSE_FORKS;
}

/* Unequal work has the first claim on all waiting for a teammate. Returns the uneven time left. */
static double take_steady(const struct team_time *team, struct explained_waits *waits)
{
    double blamed_ns = 0;

    for (int cause = 0; cause < CAUSE_COUNT; cause++)
        blamed_ns += may_hide_imbalance(cause) ? team->blamed_ns[cause] : 0;

    double steady_ns = MIN(team->steady_ns, team->uneven_ns + blamed_ns);
    double kept = 1 - ratio(MAX(steady_ns - team->uneven_ns, 0), blamed_ns);
    for (int cause = 0; cause < CAUSE_COUNT; cause++)
        waits->blame_kept[cause] = may_hide_imbalance(cause) ? kept : 1;
    waits->steady_part = ratio(steady_ns, team->steady_ns);
    return MAX(team->uneven_ns - steady_ns, 0);
}

/* A worker that has a CPU needs no longer to see a fork than the team needs to synchronise. */
static double late_ns(const struct team_time *team, double runtime_ns)
{
    return team->starts_threads
               ? team->absent_ns
               : MIN(team->absent_ns, team->idle_queued_ns + runtime_ns + team->stalled_ns);
}

/* While one thread is held up, all the others can be made to wait, then or later. */
static double later_waiting_ns(const struct team_time *team, enum cause cause)
{
    return MAX(team->own_ns[cause] * (team->threads - 1) - team->blamed_ns[cause], 0);
}

/* Other load and locks can stop a whole team. Returns the gaps that are left: synchronising. */
static double explain_gaps(const struct team_time *team, double gaps_ns,
                           double later_ns[CAUSE_COUNT], double claims[CAUSE_COUNT])
{
    double queued_ns = team->queued_ns + team->idle_queued_ns;
    double load_claim = (queued_ns * team->load_share + team->stolen_waiting_ns) * team->threads;
    double lock_claim = MIN(team->idle_lock_ns, team->own_ns[CAUSE_LOCK]) * (team->threads - 1);
    double met = MIN(ratio(gaps_ns, load_claim + lock_claim), 1);

    later_ns[CAUSE_UNEXPLAINED] = met * load_claim;
    later_ns[CAUSE_LOCK] = met * lock_claim;
    claims[CAUSE_UNEXPLAINED] += (1 - met) * load_claim;
    claims[CAUSE_LOCK] = MAX(claims[CAUSE_LOCK] - met * lock_claim, 0);
    return MAX(gaps_ns - met * (load_claim + lock_claim), 0);
}

/* Each claim is the most that its cause can account for. Together they may exceed the time. */
struct explained_waits waits_explain(const struct team_time *team)
{
    static const enum cause hold_ups[] = {CAUSE_LOCK, CAUSE_BLOCKED, CAUSE_FIRST_TOUCH,
                                          CAUSE_SYSTEM_CALLS, CAUSE_UNEXPLAINED};
    double runtime_ns =
        team->forks_ns + team->own_ns[CAUSE_BARRIERS] + team->blamed_ns[CAUSE_BARRIERS];
    double waking_ns = (team->queued_ns + team->idle_queued_ns) * (1 - team->load_share);
    struct explained_waits waits = {.late_ns = late_ns(team, runtime_ns)};
    double passing_ns = take_steady(team, &waits);
    double claims[CAUSE_COUNT] = {0};
    double later_ns[CAUSE_COUNT] = {0};

    for (size_t i = 0; i < G_N_ELEMENTS(hold_ups); i++)
        claims[hold_ups[i]] = later_waiting_ns(team, hold_ups[i]);

    double synchronising_ns =
        explain_gaps(team, team->stalled_ns + waits.late_ns, later_ns, claims);
    double uneven_stalls_ns =
        team->stalls_are_unseen
            ? CLAMP(synchronising_ns - WAITING_PER_RUNTIME * (runtime_ns + waking_ns), 0,
                    team->stalled_ns)
            : 0;

    synchronising_ns -= uneven_stalls_ns;
    waits.stalled_imbalance_part = ratio(uneven_stalls_ns, team->stalled_ns);

    double jitter_claim = UNEVEN_PER_SYNCHRONISING * MAX(synchronising_ns + runtime_ns, waking_ns);
    double claimed_ns = jitter_claim;
    for (int cause = 0; cause < CAUSE_COUNT; cause++)
        claimed_ns += claims[cause];

    double met = MIN(ratio(passing_ns, claimed_ns), 1);
    for (int cause = 0; cause < CAUSE_COUNT; cause++) {
        later_ns[cause] += met * claims[cause];
        waits.after_effect[cause] =
            cause == CAUSE_UNEXPLAINED ? 0 : ratio(later_ns[cause], team->own_ns[cause]);
    }
    waits.unexplained_ns = later_ns[CAUSE_UNEXPLAINED];
    waits.synchronising_part = ratio(synchronising_ns, team->stalled_ns + waits.late_ns);
    waits.passing_jitter_part = ratio(met * jitter_claim, team->passing_ns);
    waits.passing_imbalance_part = ratio(MAX(passing_ns - met * claimed_ns, 0), team->passing_ns);

    /* Where meeting takes longer than the work, it also decides who gets how much of it done. */
    double moot_ns = MAX(synchronising_ns + runtime_ns - team->useful_ns, 0);
    waits.steady_jitter_part = MIN(ratio(moot_ns, team->steady_ns), waits.steady_part);
    waits.steady_part -= waits.steady_jitter_part;
    return waits;
}
