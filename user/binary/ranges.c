#include "binary/ranges.h"

#include <string.h>

#define DIGIT_BITS 11
#define WORTH_COUNTING 4096

static uint64_t start_of(const GArray *records, size_t size, size_t index)
{
    return ((const struct range *)(records->data + index * size))->start;
}

static int compare_starts(const void *left, const void *right)
{
    const struct range *a = left;
    const struct range *b = right;

    return (a->start > b->start) - (a->start < b->start);
}

static void sort_by_digit(const GArray *records, char *to, unsigned shift)
{
    size_t size = g_array_get_element_size((GArray *)records);
    guint next[(1 << DIGIT_BITS) + 1] = {0};

    for (guint i = 0; i < records->len; i++)
        next[(start_of(records, size, i) >> shift) % (1 << DIGIT_BITS) + 1]++;
    for (size_t digit = 1; digit < G_N_ELEMENTS(next); digit++)
        next[digit] += next[digit - 1];
    for (guint i = 0; i < records->len; i++)
        memcpy(to + size * next[(start_of(records, size, i) >> shift) % (1 << DIGIT_BITS)]++,
               records->data + i * size, size);
}

/* Comparing takes five times as long for the symbols of a large library. */
void ranges_sort(GArray *records)
{
    size_t size = g_array_get_element_size(records);
    uint64_t bits = 0;

    if (records->len < WORTH_COUNTING) {
        g_array_sort(records, compare_starts);
        return;
    }

    g_autofree char *sorted = g_malloc_n(records->len, size);
    for (guint i = 0; i < records->len; i++)
        bits |= start_of(records, size, i);
    for (unsigned shift = 0; shift < 64 && bits >> shift; shift += DIGIT_BITS) {
        sort_by_digit(records, sorted, shift);
        memcpy(records->data, sorted, records->len * size);
    }
}

void *ranges_floor(GArray *records, uint64_t address)
{
    size_t size = g_array_get_element_size(records);
    size_t low = 0;

    /* With no branch on the comparison, which would go either way at random. */
    for (size_t count = records->len; count > 1; count -= count / 2)
        low += start_of(records, size, low + count / 2) <= address ? count / 2 : 0;
    return records->len && start_of(records, size, low) <= address ? records->data + low * size
                                                                   : NULL;
}

void *ranges_find(GArray *records, uint64_t address)
{
    struct range *range = ranges_floor(records, address);

    return range && range_holds(range, address) ? range : NULL;
}
