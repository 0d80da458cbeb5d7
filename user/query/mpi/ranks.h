/* How MPI ranks differ from one another. */
#pragma once

#include "query/summary.h"

enum rank_figure {
    RANK_WORK,    /* thread time in the state work */
    RANK_MPI,     /* thread time inside MPI calls */
    RANK_WAITING, /* thread time in the other waits */
    RANK_SERIAL,  /* wall time with no region open, outside MPI */
    RANK_FIGURE_COUNT,
};

struct rank_spread {
    uint64_t least_ns;
    uint64_t mean_ns;
    uint64_t most_ns;
    int32_t least_rank;
    int32_t most_rank;
};

const char *rank_figure_name(enum rank_figure figure);

/* Over the processes that count. Returns the number of ranks; spread is set only if it is not 0. */
guint ranks_spread(const struct summary *summary, enum rank_figure figure,
                   struct rank_spread *spread);
