/* Overhead that comes from how the threads are kept, and not from any one piece of code. */
#include <string.h>

#include "findings/finders/finders.h"
#include "findings/ledger/run_settings.h"
#include "profile/place.h"
#include "query/conditions.h"

static bool is_passive(const struct capacity *capacity)
{
    return capacity->is_passive;
}

static void find_passive_waiting(struct finder *finder)
{
    const struct process *process;

    if (!finder_busiest(finder, is_passive, &process))
        return;

    g_autoptr(Proposal) proposal =
        propose_all(finder, CAUSE_WAKE_UPS, BOUND_ESTIMATE, entry_region);
    g_autoptr(GTree) settings = process_settings(finder->profile, process);
    g_autoptr(GPtrArray) names =
        settings_that_put_to_sleep(settings, profile_string(finder->profile, process->runtime));
    for (guint i = 0; i < names->len; i++)
        proposal_set(proposal, names->pdata[i], NULL);

    g_autofree char *advice = proposal_settings_text(proposal);
    proposal_submit(proposal, finder,
                    "A setting makes threads sleep as soon as they wait, so each region and "
                    "barrier has to wake them. "
                    "%s, unless other programs need the CPUs.",
                    advice);
}

static bool has_rival_pool(const struct capacity *capacity)
{
    return capacity->crowding == CROWDED_BY_POOL;
}

static void find_rival_pools(struct finder *finder)
{
    const struct process *process;
    const struct capacity *capacity = finder_busiest(finder, has_rival_pool, &process);

    if (!capacity)
        return;

    /* Taking turns also slows the work itself, by cold caches. */
    g_autoptr(Proposal) proposal =
        propose_all(finder, CAUSE_RIVAL_POOL, BOUND_AT_LEAST, entry_region);
    const char *module = profile_string(finder->profile, capacity->pool_module) ?: "the program";
    bool is_openblas = strstr(module, "openblas");
    if (is_openblas) {
        proposal_set(proposal, "OPENBLAS_NUM_THREADS", "1");
        proposal->cost_ns = capacity->other_work_ns; /* which its callers then have to do */
    }
    proposal_submit(
        proposal, finder,
        "%.0f threads take turns on %.3g CPU%s: %u of them belong to a pool in %s, which spins "
        "while OpenMP's threads work. %s",
        capacity->threads + capacity->pool_threads, capacity->cpus, capacity->cpus == 1 ? "" : "s",
        capacity->pool_threads, module,
        is_openblas ? "Set OPENBLAS_NUM_THREADS=1, or link with OpenBLAS's OpenMP build."
                    : "Use one pool for both, or make each sleep while it is idle.");
}

static bool starts_threads(const struct capacity *capacity)
{
    return capacity->starts_threads;
}

/* Whether some region around a nested one has several threads, so that the inner can do with one.
 */
static bool has_outer_team(const struct finder *finder)
{
    const struct selection *selection = finder->summary->selection;

    for (guint i = 0; i < selection->totals->len; i++) {
        const struct context *context =
            profile_context(finder->profile, selection_total(selection, i)->context);

        if (context->measure != MEASURE_WALL || !place_is_nested(finder->profile, context->stack))
            continue;

        uint32_t opener = profile_stack(finder->profile, context->stack)->parent;
        const struct region_summary *outer =
            summary_region(finder->summary, place_region(finder->profile, opener));
        if (outer && outer->team_size > 1)
            return true;
    }
    return false;
}

static void find_new_threads(struct finder *finder)
{
    const struct process *process;
    const struct capacity *capacity = finder_busiest(finder, starts_threads, &process);

    if (!capacity)
        return;

    g_autoptr(Proposal) proposal =
        propose_all(finder, CAUSE_NEW_THREADS, BOUND_ESTIMATE, entry_region);
    if (!capacity->has_nested_regions) {
        proposal_submit(
            proposal, finder,
            "The runtime starts new threads over and over. Keep the size of the team the same from "
            "one region to the next, and open all regions from one thread that lasts.");
    } else if (capacity->crowding || has_outer_team(finder)) {
        proposal_set(proposal, "OMP_MAX_ACTIVE_LEVELS", "1");
        proposal_submit(
            proposal, finder,
            "Regions are nested, and the runtime starts new threads for each call of an inner one. "
            "Set OMP_MAX_ACTIVE_LEVELS=1, and give all the threads to the outer region.");
    } else {
        proposal_submit(proposal, finder,
                        "Regions are nested, and the runtime starts new threads for each call of "
                        "an inner one, even "
                        "if the outer team is one thread. Do not open the outer region then: its "
                        "`if` clause is not enough.");
    }
}

void find_settings(struct finder *finder)
{
    find_passive_waiting(finder);
    find_rival_pools(finder);
    find_new_threads(finder);
}
