#include "findings/ledger/waits.h"

/*
 * Threads do not leave a barrier or a fork together. One that leaves later by some time waits that
 * much longer, and is then awaited for as long at the next barrier. Both show as uneven time.
 */
#define UNEVEN_PER_SYNCHRONISING 2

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

struct explained_waits waits_explain(const struct team_time *team)
{
    struct explained_waits waits = {0};
    double passing_ns = take_steady(team, &waits);
    double runtime_ns =
        team->forks_ns + team->own_ns[CAUSE_BARRIERS] + team->blamed_ns[CAUSE_BARRIERS];
    double queued_ns = team->queued_ns + team->idle_queued_ns;

    /* Each claim is the most that its cause can account for. Together they may exceed the time. */
    waits.late_ns = late_ns(team, runtime_ns);
    double gaps_ns = team->stalled_ns + waits.late_ns;
    double load_claim = (queued_ns * team->load_share + team->stolen_waiting_ns) * team->threads;
    double lock_claim = MIN(team->idle_lock_ns, team->own_ns[CAUSE_LOCK]) * (team->threads - 1);
    double met = MIN(ratio(gaps_ns, load_claim + lock_claim), 1);
    double load_ns = met * load_claim;
    double lock_ns = met * lock_claim;
    double synchronising_ns = MAX(gaps_ns - load_ns - lock_ns, 0);

    load_claim += later_waiting_ns(team, CAUSE_UNEXPLAINED) - load_ns;
    lock_claim = MAX(later_waiting_ns(team, CAUSE_LOCK) - lock_ns, 0);
    double sleep_claim = later_waiting_ns(team, CAUSE_BLOCKED);
    double jitter_claim = UNEVEN_PER_SYNCHRONISING *
                          MAX(synchronising_ns + runtime_ns, queued_ns * (1 - team->load_share));
    double claims = load_claim + lock_claim + sleep_claim + jitter_claim;
    met = MIN(ratio(passing_ns, claims), 1);

    /* Where meeting takes longer than the work, it also decides who gets how much of it done. */
    double moot_ns = MAX(synchronising_ns + runtime_ns - team->useful_ns, 0);
    waits.steady_jitter_part = MIN(ratio(moot_ns, team->steady_ns), waits.steady_part);
    waits.steady_part -= waits.steady_jitter_part;
    waits.synchronising_part = ratio(synchronising_ns, gaps_ns);
    waits.unexplained_ns = load_ns + met * load_claim;
    waits.after_effect[CAUSE_LOCK] = ratio(lock_ns + met * lock_claim, team->own_ns[CAUSE_LOCK]);
    waits.after_effect[CAUSE_BLOCKED] = ratio(met * sleep_claim, team->own_ns[CAUSE_BLOCKED]);
    waits.passing_jitter_part = ratio(met * jitter_claim, team->passing_ns);
    waits.passing_imbalance_part = ratio(MAX(passing_ns - met * claims, 0), team->passing_ns);
    return waits;
}
