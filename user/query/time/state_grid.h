/* Each thread's states over time, in a size that does not grow with the recording. */
#pragma once

#include "query/selection.h"
#include "query/time/time_axis.h"

#define STATE_GRID_MAX_ROWS 1024
#define STATE_GRID_MAX_CELLS (1 << 20)
#define STATE_GRID_FULL_SHARE 255

struct state_grid {
    const struct profile *profile;
    struct time_axis axis;
    GArray *threads;          /* uint32_t, one for each row, in the profile's order */
    uint32_t omitted_threads; /* the shortest-lived, if there are more than the rows allow */
    uint32_t *row_plus_one;   /* by thread */
    float *ns;                /* by row, then bin, then state */
};

/* Empty, from the selection's start to end_ns. */
struct state_grid *state_grid_new(const struct selection *selection, uint64_t end_ns);
void state_grid_free(struct state_grid *grid);
typedef struct state_grid StateGrid;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StateGrid, state_grid_free)

/* Ignores all but thread time. */
void state_grid_add(struct state_grid *grid, const struct span *span);

/* Each state's share of each bin, out of STATE_GRID_FULL_SHARE: by row, then bin, then state. */
GByteArray *state_grid_shares(const struct state_grid *grid);

/* The same for any bins that are each split into so many parts. */
GByteArray *shares_of_bins(const float *ns, size_t bins, size_t parts, uint64_t bin_ns);
