/* MPI calls between regions. The gain is that of the call taking no time on any rank. */
#include "findings/culprits.h"
#include "findings/finders/finders.h"
#include "profile/place.h"

static uint32_t serial_mpi_call(const struct profile *profile, const struct total *total)
{
    const struct context *context = profile_context(profile, total->context);

    if (context->measure != MEASURE_WALL || context->region)
        return 0;
    return place_mpi_call(profile, context->stack);
}

/* The libraries also run by themselves, as in their constructors, and then wait for no rank. */
static bool may_wait_for_ranks(const struct profile *profile, uint32_t call)
{
    const char *name = place_function(profile, call);

    return g_str_has_prefix(name, "MPI_") && !g_str_has_prefix(name, "MPI_Init") &&
           !g_str_has_prefix(name, "MPI_Finalize") && !g_str_has_prefix(name, "MPI_Session_");
}

static uint64_t mpi_cost(const struct findings *findings, const struct total *total)
{
    uint32_t call = serial_mpi_call(findings->profile, total);

    if (!call || !may_wait_for_ranks(findings->profile, call))
        return 0;
    return findings_wall_ns(findings, total);
}

void find_mpi_calls(struct findings *findings)
{
    const struct selection *selection = findings->summary->selection;
    g_autoptr(GArray) culprits = culprits_claim(findings, mpi_cost, CULPRITS_BY_LINE);

    for (guint i = 0; i < culprits->len; i++) {
        const struct culprit *culprit = &g_array_index(culprits, struct culprit, i);

        findings_add(findings, "serial", culprit->place, culprit->wall_ns,
                     "Ranks wait in %s, with no region open. If some ranks wait far longer than "
                     "others, even out the ranks' work; if not, overlap the call with computing.",
                     culprit->callee ? place_function(findings->profile, culprit->callee) : "MPI");
    }
    /* The rest is not the user's to parallelise, and its system calls are not theirs to avoid. */
    for (guint i = 0; i < selection->totals->len; i++) {
        const struct context *context =
            profile_context(findings->profile, selection_total(selection, i)->context);

        if (!context->region && place_mpi_call(findings->profile, context->stack))
            findings->claimed[i] = true;
    }
}
