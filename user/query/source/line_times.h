/* Time, waiting and blame for every line of the user's own code. */
#pragma once

#include "query/selection.h"

enum line_figure {
    LINE_WORK,  /* at the line itself, and in the system's functions that it calls */
    LINE_TOTAL, /* thread time in any state, with all that the line calls */
    LINE_WAIT,
    LINE_BLAME,
    LINE_FIGURES,
};

struct line_time {
    uint32_t file;
    uint32_t line;
    uint32_t construct; /* a frame whose pragma is on the line, or 0 */
    uint64_t ns[LINE_FIGURES];
};

/*
 * A new array of struct line_time, by file and line. It also has the first line of each function,
 * and the lines where locks were taken.
 */
GArray *line_times_new(const struct selection *selection);
