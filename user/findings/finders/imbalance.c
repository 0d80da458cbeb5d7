/* Threads that wait for a teammate with more to do. The gain is that of an even split. */
#include "findings/finders/finders.h"
#include "findings/region_losses.h"
#include "profile/place.h"

static uint64_t imbalance_of(const struct region_losses *losses)
{
    return losses->imbalance_ns;
}

static char *describe(const struct findings *findings, const struct region_losses *losses)
{
    return g_strdup_printf(
        "Threads wait for a teammate that is still working, %.0f%% of that time in %s. %s",
        100 * losses->straggler_share, place_function(findings->profile, losses->straggler),
        losses->tasks ? "Split the longest tasks, or create them earlier."
                      : "Even out the work: try schedule(dynamic) or schedule(guided), and shorten "
                        "`single` and `master` parts.");
}

void find_imbalance(struct findings *findings)
{
    region_losses_report(findings, "imbalance", imbalance_of, describe);
}
