/* Sorted arrays of records that start with a struct range. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct range {
    uint64_t start;
    uint64_t end; /* exclusive */
};

static inline bool range_holds(const struct range *range, uint64_t address)
{
    return address >= range->start && address < range->end;
}

static inline bool ranges_overlap(const struct range *a, const struct range *b)
{
    return a->start < b->end && b->start < a->end;
}

/* Records with one start keep their order. */
void ranges_sort(GArray *records);

/* The last record that starts at or before address, or NULL. */
void *ranges_floor(GArray *records, uint64_t address);

/* The same, if it also holds address. */
void *ranges_find(GArray *records, uint64_t address);
