/* Which part of the program ran when: the functions among which a process's wall time splits. */
#pragma once

#include "query/selection.h"
#include "query/tally.h"
#include "query/time/time_axis.h"

#define MOST_PHASES 7

struct phase_lane {
    const struct profile *profile;
    uint32_t process;
    struct time_axis axis;
    /* struct share, largest first: a function or a region. A last one with id 0 is the rest. */
    GArray *phases;
    GHashTable *phase_of_stack;
    float *ns; /* by bin, and then by phase */
};

struct phase_lane *phase_lane_new(const struct selection *selection, uint32_t process,
                                  struct time_axis axis);
void phase_lane_free(struct phase_lane *lane);
typedef struct phase_lane PhaseLane;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PhaseLane, phase_lane_free)

/* Takes any span of the selection. */
void phase_lane_add(struct phase_lane *lane, const struct span *span);
