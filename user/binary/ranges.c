#include "binary/ranges.h"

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

void ranges_sort(GArray *records)
{
    g_array_sort(records, compare_starts);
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
