/* The wall time of a run that may have several processes. For summary.c only. */
#pragma once

#include "query/summary.h"

/*
 * Decides which of the processes that may count do, and sets their wall times and the summary's,
 * and its concurrency. Needs the sums of the processes and threads.
 */
void measure_wall_times(struct summary *summary);
