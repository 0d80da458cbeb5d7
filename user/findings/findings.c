#include "findings/findings.h"

#include "findings/finders/finders.h"
#include "findings/quota_limit.h"

/* Beyond this share of the work, preemption is too uneven to be spread over all of it. */
#define MOST_PREEMPTION 0.5

/* The more specific a cause, the earlier it claims its time. */
/* clang-format off */
static void (*const finders[])(struct findings *findings) = {
    find_mpi_calls,
    find_oversubscription,
    find_rival_pools,
    find_locks,
    find_kernel,
    find_blocked,
    find_sharing,
    find_tls,
    find_serial,
    find_granularity,
    find_imbalance,
};
/* clang-format on */

static void clear_finding(void *finding)
{
    g_free(((struct finding *)finding)->text);
}

static int by_gain(const void *left, const void *right)
{
    return largest_first(((const struct finding *)left)->gain_ns,
                         ((const struct finding *)right)->gain_ns);
}

GArray *findings_new(const struct summary *summary)
{
    g_autofree bool *claimed = g_new0(bool, summary->selection->totals->len + 1);
    struct findings findings = {summary, summary->profile, claimed,
                                g_array_new(FALSE, FALSE, sizeof(struct finding)), MOST_PREEMPTION};

    g_array_set_clear_func(findings.found, clear_finding);
    if (summary->selection->some_threads || !summary->program_ns)
        return findings.found;
    for (size_t i = 0; i < G_N_ELEMENTS(finders); i++)
        finders[i](&findings);
    findings_limit_to_quota(&findings, findings_threshold_ns(&findings));
    g_array_sort(findings.found, by_gain);
    return findings.found;
}
