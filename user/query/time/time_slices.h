/*
 * Exact amounts for each key in each slice of time. Where that would take more than a given number
 * of entries, the slices grow longer, down to TIME_SLICES_MIN_COUNT of them.
 */
#pragma once

#include "query/time/time_axis.h"

#define TIME_SLICES_MIN_COUNT 64

struct slice_entry {
    uint32_t slice;
    uint32_t key;
    uint64_t amount;
};

struct time_slices {
    struct time_axis axis;
    GArray *entries; /* struct slice_entry, one for each slice and key that has an amount */
    uint32_t max_entries;
    struct intern_table *index;
};

struct time_slices *time_slices_new(struct time_axis finest, uint32_t max_entries);
void time_slices_free(struct time_slices *slices);
typedef struct time_slices TimeSlices;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TimeSlices, time_slices_free)

void time_slices_add(struct time_slices *slices, const struct span *span, uint32_t key);
