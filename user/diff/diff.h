/* Two profiles side by side: what changed, and whether the change is more than chance. */
#pragma once

#include "diff/diff_items.h"

enum verdict {
    VERDICT_WITHIN_ERROR,
    VERDICT_SMALL, /* beyond the sampling error, but no more than two runs often differ */
    VERDICT_SIGNIFICANT,
};

struct change {
    const struct diff_item *old; /* NULL if it has no samples on that side, and for a state */
    const struct diff_item *new;
    uint64_t old_ns;
    uint64_t new_ns;
    uint64_t error_ns; /* of the difference: three standard deviations */
    enum verdict verdict;
};

struct diff {
    struct diff_side old;
    struct diff_side new;
    double disturbance; /* the share of thread time that preemption took, up to a limit */
    struct change wall;
    struct change states[STATE_COUNT];
    GArray *changes[DIFF_TABLES]; /* struct change: the significant first, then the largest */
};

/* Borrows its arguments. */
struct diff *diff_new(const struct summary *old, struct visible_stacks *old_visible,
                      const struct summary *new, struct visible_stacks *new_visible);
void diff_free(struct diff *diff);
typedef struct diff Diff;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Diff, diff_free)

/* Of two sides of the diff. whole_ns is the larger one's sum of the kind of time that is compared.
 */
struct change diff_judge(const struct diff *diff, struct estimate old, struct estimate new,
                         uint64_t whole_ns);

/* Whether the wall time grew by more than percent, and by more than its error. */
bool diff_is_regression(const struct diff *diff, double percent);

/* Whether any change is significant. The wall time's and `preempted`'s are only if another is. */
bool diff_is_significant(const struct diff *diff);

static inline uint64_t change_size_ns(const struct change *change)
{
    return MAX(change->old_ns, change->new_ns) - MIN(change->old_ns, change->new_ns);
}
