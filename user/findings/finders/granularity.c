/* Pieces of work that are small beside the cost of handing them out. The gain is that cost. */
#include "base/format.h"
#include "findings/finders/finders.h"
#include "findings/region_losses.h"

/* Forking and joining cannot matter much to a region that lasts longer than this. */
#define SHORT_REGION_NS 200000

static uint64_t overhead_of(const struct region_losses *losses)
{
    return losses->overhead_ns;
}

static char *advise(const struct region_losses *losses)
{
    const struct region_summary *region = losses->region;
    uint64_t call_ns = region->call_ns;

    if (losses->tasks)
        return g_strdup("Make the tasks larger: add a cut-off, or a grainsize.");
    if (call_ns && call_ns < SHORT_REGION_NS)
        return g_strdup_printf("It is opened %s times, for %s each. Open it once, around the "
                               "enclosing loop, or give each call more work.",
                               format_count(region->calls).text, format_duration(call_ns).text);
    if (losses->mostly_scheduling)
        return g_strdup_printf("Use larger chunks, or schedule(static)%s.",
                               call_ns ? "" : "; if it is opened very often, open it less");
    return g_strdup_printf("Put more work between barriers: %smerge loops, or add `nowait`.",
                           call_ns ? "" : "open the region around the enclosing loop, ");
}

static char *describe(G_GNUC_UNUSED const struct findings *findings,
                      const struct region_losses *losses)
{
    g_autofree char *advice = advise(losses);
    double share = (double)losses->overhead_ns / (double)MAX(losses->wall_ns, 1);

    return g_strdup_printf("Handing out work and synchronising take %.0f%% of this region. %s",
                           100 * MIN(share, 1), advice);
}

void find_granularity(struct findings *findings)
{
    region_losses_report(findings, "granularity", overhead_of, describe);
}
