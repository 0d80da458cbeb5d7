/* Blame by function, at the line of each that ran most. */
#pragma once

#include "profile/profile.h"
#include "query/tally.h"

/*
 * Takes a tally by place_culprit(). Returns a new array of struct share, largest first, with one
 * for each function. Its id is the frame of the function's line that has most.
 */
GArray *culprit_lines(struct profile *profile, const struct tally *by_line);

/* "FUNCTION:LINE", or the function alone. Free with g_free. */
char *culprit_line_text(const struct profile *profile, uint32_t frame);
