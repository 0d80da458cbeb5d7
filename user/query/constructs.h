/* A region's time, by the loops and other constructs that it is made of. */
#pragma once

#include "profile/states.h"

struct construct_summary {
    uint32_t region;
    uint32_t construct; /* a frame; the region's own for the rest of its body */
    struct states states;
    /* The region's wall time, shared out as its thread time is: after nowait, constructs overlap.
     */
    uint64_t wall_ns;
};

struct construct_sums;

struct construct_sums *construct_sums_new(void);
void construct_sums_free(struct construct_sums *sums);

/* For the thread time of one region. */
void construct_sums_add(struct construct_sums *sums, const struct context *context, uint64_t ns);

/*
 * A new array of struct construct_summary, longest first. It is empty for a profile of format 1,
 * which knows no constructs.
 */
GArray *construct_sums_finish(const struct construct_sums *sums, uint64_t region_wall_ns);

/* Sorts an array of struct construct_summary, longest first. */
void constructs_sort(GArray *rows);

const char *construct_kind_name(const struct frame *construct);

/* NULL if it has none, or the code does not show it. */
const char *construct_schedule_name(const struct frame *construct);

/* As a directive would say it: "loop dynamic,16" or "single". Free with g_free. */
char *construct_description(const struct frame *construct);

/* As the loop of a `parallel for` is. */
static inline bool construct_is_whole_region(const struct frame *construct,
                                             const struct frame *region)
{
    return construct->pragma_line == region->pragma_line && construct->file == region->file &&
           construct->address == region->address;
}

static inline const struct construct_summary *construct_row(const GArray *rows, guint index)
{
    return &g_array_index(rows, struct construct_summary, index);
}
