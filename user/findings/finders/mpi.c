/*
 * Waiting in MPI. For a rank that is late, the change is to share its extra work among all.
 * For communication, it is that the call takes no time.
 */
#include "base/format.h"
#include "findings/culprits.h"
#include "findings/finders/finders.h"
#include "profile/place.h"

/* With this much of the time, one rank or one call is named alone. */
#define DOMINANT_SHARE 0.85

static bool starts_mpi(const char *call)
{
    return g_str_has_prefix(call, "MPI_Init") || g_str_has_prefix(call, "MPI_Session_");
}

static const char *call_in(const struct profile *profile, uint32_t stack)
{
    return place_function(profile, place_mpi_call(profile, stack));
}

/* What it costs to load, start and end MPI is not the program's to change. */
static bool is_communication(const struct finder *finder, const struct ledger_key *key)
{
    const char *call = call_in(finder->profile, key->stack);

    return place_is_in_mpi_call(finder->profile, key->stack) && !starts_mpi(call) &&
           !g_str_equal(call, "MPI_Finalize");
}

static const char *usual_call(const struct finder *finder)
{
    const GArray *waits = finder->summary->selection->mpi_waits;
    g_autoptr(Tally) calls = tally_new();

    for (guint i = 0; i < waits->len; i++) {
        const struct total *wait = &g_array_index(waits, struct total, i);
        const char *call =
            call_in(finder->profile, profile_context(finder->profile, wait->context)->stack);

        if (!starts_mpi(call))
            tally_add(calls, profile_intern_string(finder->profile, call), wait->amount);
    }

    struct share most = tally_largest(calls);
    return (double)most.amount > DOMINANT_SHARE * (double)tally_total(calls)
               ? profile_string(finder->profile, most.id)
               : "MPI";
}

static char *name_ranks(const struct finder *finder, const struct proposal *proposal)
{
    g_autoptr(Tally) ranks = tally_new();

    for (guint i = 0; i < proposal->change->len; i++)
        tally_add(ranks, proposal_entry(proposal, finder, i)->key.subject,
                  (uint64_t)proposal_entry(proposal, finder, i)->lost_ns);

    int32_t rank = (int32_t)tally_largest(ranks).id;
    double share = (double)tally_largest(ranks).amount / (double)MAX(tally_total(ranks), 1);
    if (rank == UNKNOWN)
        return g_strdup("another rank");
    if (share >= DOMINANT_SHARE)
        return g_strdup_printf("rank %d", rank);
    return g_strdup_printf("several ranks, at once or in turn (%.2g%% on rank %d)", 100 * share,
                           rank);
}

static void find_late_ranks(struct finder *finder)
{
    g_autoptr(GArray) culprits = culprits_find(finder, CAUSE_LATE_RANK, NULL, CULPRITS_BY_FUNCTION);
    const char *call = usual_call(finder);

    for (guint i = 0; i < culprits->len; i++) {
        const struct culprit *culprit = &g_array_index(culprits, struct culprit, i);
        g_autofree char *name = culprit_name(finder->profile, culprit);
        g_autofree char *ranks = name_ranks(finder, culprit->proposal);

        if (finder->summary->selection->some_processes)
            culprit->proposal->bound = BOUND_AT_MOST;
        proposal_submit(culprit->proposal, finder,
                        "Ranks wait in %s for %s%s on %s. Give every rank the same amount of that "
                        "work at each step.%s",
                        call, culprit->in_callees ? "many small functions under " : "", name, ranks,
                        finder->summary->selection->some_processes
                            ? " The figure is the chosen ranks' whole wait; the job gains less."
                            : "");
    }
}

/* The rank that failed first, or NULL. *outlived_ns is how much longer the last one ran. */
static const struct process *failed_rank(const struct finder *finder, uint64_t *outlived_ns)
{
    const struct process *failed = NULL;
    uint64_t shortest_ns = UINT64_MAX;
    uint64_t longest_ns = 0;

    for (guint i = 0; i < finder->summary->processes->len; i++) {
        const struct process *process = profile_process(finder->profile, i);
        uint64_t wall_ns = summary_process(finder->summary, i)->wall_ns;

        if (!mpi_job_has(finder->summary->selection->job, i) || !wall_ns)
            continue;
        longest_ns = MAX(longest_ns, wall_ns);
        if (ending_is_failure(process->ending) && wall_ns < shortest_ns) {
            failed = process;
            shortest_ns = wall_ns;
        }
    }
    *outlived_ns = failed ? longest_ns - shortest_ns : 0;
    return failed;
}

static void find_communication(struct finder *finder)
{
    g_autoptr(GArray) culprits =
        culprits_find(finder, CAUSE_MPI_CALL, is_communication, CULPRITS_BY_LINE);
    uint64_t outlived_ns = 0;
    const struct process *failed = culprits->len ? failed_rank(finder, &outlived_ns) : NULL;

    for (guint i = 0; i < culprits->len; i++) {
        const struct culprit *culprit = &g_array_index(culprits, struct culprit, i);
        const char *call =
            culprit->callee ? place_function(finder->profile, culprit->callee) : "MPI";

        /* Some of it is the transfer itself, and the profile cannot say how much. */
        culprit->proposal->bound = BOUND_AT_MOST;
        if (failed && 2 * (double)outlived_ns > culprit->proposal->stake_ns) {
            proposal_submit(
                culprit->proposal, finder,
                "Rank %d failed %s before the last one ended, so the time in %s can be a "
                "wait for a rank that was gone. Record a run that succeeds.",
                failed->rank, format_duration(outlived_ns).text, call);
            continue;
        }
        proposal_submit(
            culprit->proposal, finder,
            finder->summary->selection->job->size > 1
                ? "Ranks spend this time in %s while no rank in the profile is outside MPI. "
                  "Send fewer or smaller messages, or overlap them with computing."
                : "The rank waits in %s. To see for what, merge its profile with those of the "
                  "other ranks.",
            call);
    }
}

void find_mpi_calls(struct finder *finder)
{
    find_late_ranks(finder);
    find_communication(finder);
}
