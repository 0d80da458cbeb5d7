/*
 * "Fix first": what to change, and the wall time that it would gain.
 *
 * Each kind has a finder in a file of its own, and findings.c lists them. They run in that order,
 * and each claims the totals that it explains, so no time is promised twice.
 */
#pragma once

#include "query/summary.h"

struct finding {
    const char *kind;
    uint32_t place;    /* a frame, or 0 */
    uint64_t gain_ns;  /* wall time */
    uint64_t error_ns; /* from sampling: two standard deviations */
    char *text;        /* what happens there, and what to try */
};

/*
 * A new array of struct finding, largest gain first, which frees their texts. It is empty under a
 * thread filter, as a gain is a matter of the whole team.
 */
GArray *findings_new(const struct summary *summary);
