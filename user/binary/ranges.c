#include "binary/ranges.h"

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
    size_t high = records->len;

    while (low < high) {
        size_t middle = (low + high) / 2;
        const struct range *range = (const void *)(records->data + middle * size);

        if (range->start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? records->data + (low - 1) * size : NULL;
}

void *ranges_find(GArray *records, uint64_t address)
{
    struct range *range = ranges_floor(records, address);

    return range && range_holds(range, address) ? range : NULL;
}
