/*
 * Finds the places in the user's code that account for a cost. Where the cost is spread over
 * places that are each too small to report, it moves up to their callers until it is large enough.
 */
#pragma once

#include "findings/finder_tools.h"

struct culprit {
    uint32_t place;  /* the costliest line */
    uint32_t callee; /* the function of the system or MPI that it was mostly in, or 0 */
    uint32_t caller; /* the user's function that mostly called the place's, or 0 */
    int32_t rank;    /* with the most of the cost, or UNKNOWN */
    uint64_t wall_ns;
    uint64_t rank_ns; /* that rank's part */
    bool in_region;   /* most of the cost */
    bool in_callees;  /* most of the cost moved up from the user's other functions */
};

enum culprit_grain {
    CULPRITS_BY_FUNCTION,
    CULPRITS_BY_LINE,
};

/* The wall time that a fix would gain from one total; 0 if it is of no concern. */
typedef uint64_t cost_function(const struct findings *findings, const struct total *total);

/* A new array of struct culprit, each above the threshold. Claims their totals. */
GArray *culprits_claim(struct findings *findings, cost_function *cost, enum culprit_grain grain);

/* "FUNCTION (called from CALLER)", as a small helper's name says little. Free with g_free. */
char *culprit_name(const struct profile *profile, const struct culprit *culprit);
