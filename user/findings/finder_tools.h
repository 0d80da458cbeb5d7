/* What the finders share: the claims so far, and how time turns into a gain. */
#pragma once

#include "findings/findings.h"

struct findings {
    const struct summary *summary;
    struct profile *profile;
    bool *claimed; /* by index in the selection's totals */
    GArray *found;
    double most_preemption; /* 0 once a finder has claimed it */
};

/* Whether a total's process counts. A rank that others wait for does, even if it is filtered out.
 */
static inline bool findings_counts(const struct findings *findings, const struct total *total)
{
    return summary_process_of(findings->summary, total->thread)->counts ||
           profile_context(findings->profile, total->context)->flags & CONTEXT_OTHER_RANK;
}

/* Whether the selection's total at this index is unclaimed, and counts. */
static inline bool findings_is_open(const struct findings *findings, guint index)
{
    return !findings->claimed[index] &&
           findings_counts(findings, selection_total(findings->summary->selection, index));
}

/*
 * The wall time that a total stands for: thread time and blame are divided by the team's size, and
 * everything by the summary's concurrency. Outside OpenMP's teams, the size is the mean number of
 * the process's threads that work or wait for a lock. 0 if its process does not count, or was
 * stopped: no change to the program would gain that time.
 */
uint64_t findings_wall_ns(const struct findings *findings, const struct total *total);

/*
 * The same, but only for the totals that tell what a thread in this state costs: the wall time
 * outside regions; inside them, its own time and the waiting that it causes, other than for locks.
 */
uint64_t findings_delay_ns(const struct findings *findings, const struct total *total,
                           enum state state);

/* Work that is taken away takes its share of preemption with it. This adds that share to a gain. */
uint64_t findings_with_preemption_ns(const struct findings *findings, uint64_t gain_ns);

/* The smallest gain worth reporting: a twentieth of the wall time, and well above the error. */
uint64_t findings_threshold_ns(const struct findings *findings);

/* Adds a finding, whatever its gain. kind is a literal. */
void findings_add(struct findings *findings, const char *kind, uint32_t place, uint64_t gain_ns,
                  const char *format, ...) G_GNUC_PRINTF(5, 6);
