/* Code that leaves threads idle. The gain is that of sharing it evenly among all of them. */
#include "findings/culprits.h"
#include "findings/finders/finders.h"
#include "findings/region_losses.h"
#include "profile/place.h"

/* Serial code before the first region has no workers yet, so look at the whole run. */
static uint32_t usable_threads(const struct findings *findings, const struct total *total)
{
    uint32_t index = profile_thread(findings->profile, total->thread)->process;
    uint32_t cpus = profile_process(findings->profile, index)->cpu_count;
    uint32_t threads = summary_process(findings->summary, index)->team_size;

    if (!threads)
        threads = profile_context(findings->profile, total->context)->team_size;
    return MAX(cpus ? MIN(threads, cpus) : threads, 1);
}

static uint64_t serial_cost(const struct findings *findings, const struct total *total)
{
    const struct context *context = profile_context(findings->profile, total->context);

    if (context->measure != MEASURE_WALL || context->region || context->state != STATE_WORK ||
        context->flags & CONTEXT_MAYBE_PARALLEL)
        return 0;
    uint64_t wall_ns = findings_with_preemption_ns(findings, findings_wall_ns(findings, total));
    return wall_ns - wall_ns / usable_threads(findings, total);
}

static char *describe(const struct profile *profile, const struct culprit *culprit)
{
    g_autofree char *function = culprit_name(profile, culprit);

    if (culprit->in_callees)
        return g_strdup_printf("many small functions under %s", function);
    if (culprit->callee)
        return g_strdup_printf("%s, mostly in %s,", function,
                               place_function(profile, culprit->callee));
    return g_steal_pointer(&function);
}

static void find_serial_code(struct findings *findings)
{
    g_autoptr(GArray) culprits = culprits_claim(findings, serial_cost, CULPRITS_BY_FUNCTION);

    for (guint i = 0; i < culprits->len; i++) {
        const struct culprit *culprit = &g_array_index(culprits, struct culprit, i);
        g_autofree char *code = describe(findings->profile, culprit);

        findings_add(findings, "serial", culprit->place, culprit->wall_ns,
                     "One thread runs %s outside any region. Share it among the team, or do less "
                     "of it.",
                     code);
    }
}

static void find_small_teams(struct findings *findings)
{
    g_autoptr(GArray) regions = region_losses_new(findings);

    for (guint i = 0; i < regions->len; i++) {
        const struct region_losses *losses = &g_array_index(regions, struct region_losses, i);

        if (losses->small_team_ns >= findings_threshold_ns(findings))
            findings_add(findings, "serial", losses->region->region, losses->small_team_ns,
                         "This region's team leaves other threads idle. Check its `if` and "
                         "`num_threads` clauses, and calls to omp_set_num_threads().");
    }
}

void find_serial(struct findings *findings)
{
    if (!findings->summary->openmp)
        return;
    find_serial_code(findings);
    find_small_teams(findings);
}
