#include "findings/quota_limit.h"

#include <math.h>

static bool gains_by_waiting_less(const struct finding *finding)
{
    static const char *const kinds[] = {"serial",  "imbalance", "granularity", "lock",
                                        "blocked", "mpi",       NULL};

    return g_strv_contains(kinds, finding->kind);
}

/* The wall time beyond what the quotas need for the work. INFINITY if no process has a quota. */
static double room_ns(const struct summary *summary)
{
    double wall_ns = 0;
    double needed_ns = 0;

    for (guint i = 0; i < summary->processes->len; i++) {
        const struct process_summary *process = summary_process(summary, i);
        uint32_t millicpus = profile_process(summary->profile, i)->quota.millicpus;

        if (!process->counts)
            continue;
        wall_ns += (double)process->wall_ns;
        if (millicpus)
            needed_ns += (double)process->states.ns[STATE_WORK] * MILLICPUS_PER_CPU / millicpus;
    }
    return needed_ns ? MAX(wall_ns - needed_ns, 0) / summary->concurrency : INFINITY;
}

void findings_limit_to_quota(struct findings *findings, uint64_t threshold_ns)
{
    GArray *found = findings->found;
    double possible_ns = room_ns(findings->summary);
    double promised_ns = 0;

    for (guint i = 0; i < found->len; i++) {
        const struct finding *finding = &g_array_index(found, struct finding, i);

        promised_ns += gains_by_waiting_less(finding) ? (double)finding->gain_ns : 0;
    }
    for (guint i = found->len; promised_ns > possible_ns && i-- > 0;) {
        struct finding *finding = &g_array_index(found, struct finding, i);

        if (!gains_by_waiting_less(finding))
            continue;
        finding->gain_ns = (uint64_t)((double)finding->gain_ns * possible_ns / promised_ns);
        if (finding->gain_ns < threshold_ns)
            g_array_remove_index(found, i);
    }
}
