/* A stretch of a recording, cut into bins of a whole number of ticks. */
#pragma once

#include "profile/timeline.h"

struct time_axis {
    uint64_t start_ns;
    uint64_t bin_ns;
    uint32_t bin_count; /* at least 1 */
};

/* The finest axis over the ticks in [from_ns, to_ns) that has at most max_bins. */
struct time_axis time_axis_of(const struct recording *recording, uint64_t from_ns, uint64_t to_ns,
                              uint32_t max_bins);

/* Joins the bins in pairs. */
void time_axis_coarsen(struct time_axis *axis);

/* One bin's part of a span. */
struct span_part {
    uint32_t bin;
    uint64_t amount;
};

/*
 * Cuts the part that lies in one bin off the front of a span; false once nothing is left. The parts
 * add up to the span's amount, as the outermost bins take whatever lies beyond them.
 */
bool time_axis_cut(const struct time_axis *axis, struct span *span, struct span_part *part);
