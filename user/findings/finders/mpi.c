/*
 * Waiting in MPI. For a rank that is late, the gain is that of sharing its extra work among all.
 * For communication, it is that of the call taking no time.
 */
#include "findings/culprits.h"
#include "findings/finders/finders.h"
#include "profile/place.h"
#include "query/mpi/rank_blame.h"

/* With this much of the time, one rank or one call is named alone. */
#define DOMINANT_SHARE 0.85

static uint64_t late_rank_cost(const struct findings *findings, const struct total *total)
{
    const struct context *context = profile_context(findings->profile, total->context);

    return context->flags & CONTEXT_OTHER_RANK ? findings_wall_ns(findings, total) : 0;
}

static bool starts_mpi(const char *call)
{
    return g_str_has_prefix(call, "MPI_Init") || g_str_has_prefix(call, "MPI_Session_");
}

static const char *call_in(const struct profile *profile, uint32_t context)
{
    return place_function(profile,
                          place_mpi_call(profile, profile_context(profile, context)->stack));
}

/* What it costs to start and end MPI is not the program's to change. */
static uint64_t communication_cost(const struct findings *findings, const struct total *total)
{
    const struct context *context = profile_context(findings->profile, total->context);

    if (context->measure != MEASURE_BLAME || !context_awaits_mpi(context) ||
        !selection_rates_thread(findings->summary->selection, total->thread))
        return 0;

    const char *call = call_in(findings->profile, total->context);
    return starts_mpi(call) || g_str_equal(call, "MPI_Finalize")
               ? 0
               : findings_wall_ns(findings, total);
}

static const char *usual_call(const struct findings *findings)
{
    const GArray *waits = findings->summary->selection->mpi_waits;
    g_autoptr(Tally) calls = tally_new();

    for (guint i = 0; i < waits->len; i++) {
        const struct total *wait = &g_array_index(waits, struct total, i);
        const char *call = call_in(findings->profile, wait->context);

        if (!starts_mpi(call))
            tally_add(calls, profile_intern_string(findings->profile, call), wait->amount);
    }

    struct share most = tally_largest(calls);
    return (double)most.amount > DOMINANT_SHARE * (double)tally_total(calls)
               ? profile_string(findings->profile, most.id)
               : "MPI";
}

static char *name_ranks(const struct culprit *culprit)
{
    double share = (double)culprit->rank_ns / (double)culprit->wall_ns;

    if (culprit->rank == UNKNOWN)
        return g_strdup("another rank");
    if (share >= DOMINANT_SHARE)
        return g_strdup_printf("rank %d", culprit->rank);
    return g_strdup_printf("several ranks, at once or in turn (%.2g%% on rank %d)", 100 * share,
                           culprit->rank);
}

static void find_late_ranks(struct findings *findings)
{
    g_autoptr(GArray) culprits = culprits_claim(findings, late_rank_cost, CULPRITS_BY_FUNCTION);
    const char *call = usual_call(findings);

    for (guint i = 0; i < culprits->len; i++) {
        const struct culprit *culprit = &g_array_index(culprits, struct culprit, i);
        g_autofree char *name = culprit_name(findings->profile, culprit);
        g_autofree char *ranks = name_ranks(culprit);

        findings_add(findings, "mpi", culprit->place, culprit->wall_ns,
                     "Ranks wait in %s for %s%s on %s. Give every rank the same amount of that "
                     "work at each step.%s",
                     call, culprit->in_callees ? "many small functions under " : "", name, ranks,
                     findings->summary->selection->some_processes
                         ? " The figure is the chosen ranks' whole wait; the job gains less."
                         : "");
    }
}

static void find_communication(struct findings *findings)
{
    g_autoptr(GArray) culprits = culprits_claim(findings, communication_cost, CULPRITS_BY_LINE);

    for (guint i = 0; i < culprits->len; i++) {
        const struct culprit *culprit = &g_array_index(culprits, struct culprit, i);

        findings_add(
            findings, "mpi", culprit->place, culprit->wall_ns,
            findings->summary->selection->job->size > 1
                ? "Ranks spend this time in %s while no rank in the profile is outside MPI. "
                  "Send fewer or smaller messages, or overlap them with computing."
                : "The rank waits in %s. To see for what, merge its profile with those of the "
                  "other ranks.",
            culprit->callee ? place_function(findings->profile, culprit->callee) : "MPI");
    }
}

void find_mpi_calls(struct findings *findings)
{
    const struct selection *selection = findings->summary->selection;

    find_late_ranks(findings);
    find_communication(findings);
    /* The rest is not the user's to parallelise, and its system calls are not theirs to avoid. */
    for (guint i = 0; i < selection->totals->len; i++) {
        const struct context *context =
            profile_context(findings->profile, selection_total(selection, i)->context);

        if (context->flags & CONTEXT_OTHER_RANK || context_awaits_mpi(context) ||
            (!context->region && place_mpi_call(findings->profile, context->stack)))
            findings->claimed[i] = true;
    }
}
