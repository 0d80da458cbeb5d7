#include "binary/ranges.h"

#include <string.h>

#define DIGIT_BITS 8
#define DIGIT_VALUES (1 << DIGIT_BITS)

static uint64_t start_of(const GArray *records, size_t size, size_t index)
{
    return ((const struct range *)(records->data + index * size))->start;
}

/* The bits in which starts differ, or 0 if they are in order. */
static uint64_t bits_to_sort_by(const GArray *records, size_t size)
{
    uint64_t differing = 0;
    bool is_sorted = true;

    for (size_t i = 1; i < records->len; i++) {
        differing |= start_of(records, size, i) ^ start_of(records, size, 0);
        is_sorted &= start_of(records, size, i - 1) <= start_of(records, size, i);
    }
    return is_sorted ? 0 : differing;
}

static void sort_by_digit(const GArray *records, size_t size, unsigned shift, const guint *order,
                          guint *sorted)
{
    guint next[DIGIT_VALUES + 1] = {0};

    for (size_t i = 0; i < records->len; i++)
        next[(start_of(records, size, i) >> shift) % DIGIT_VALUES + 1]++;
    for (size_t digit = 1; digit < DIGIT_VALUES; digit++)
        next[digit] += next[digit - 1];
    for (size_t i = 0; i < records->len; i++)
        sorted[next[(start_of(records, size, order[i]) >> shift) % DIGIT_VALUES]++] = order[i];
}

/* Follows each cycle of the permutation, which it uses up. */
static void rearrange(GArray *records, size_t size, guint *order)
{
    g_autofree void *held = g_malloc(size);

    for (guint first = 0; first < records->len; first++) {
        guint to = first;

        memcpy(held, records->data + first * size, size);
        for (guint from; (from = order[to]) != first; to = from) {
            memcpy(records->data + to * size, records->data + from * size, size);
            order[to] = to;
        }
        memcpy(records->data + to * size, held, size);
        order[to] = to;
    }
}

/* By radix: on a symbol table it is several times as fast as comparing, and needs no copy. */
void ranges_sort(GArray *records)
{
    size_t size = g_array_get_element_size(records);
    uint64_t bits = bits_to_sort_by(records, size);

    if (!bits)
        return;

    g_autofree guint *order = g_new(guint, records->len);
    g_autofree guint *spare = g_new0(guint, records->len);
    for (guint i = 0; i < records->len; i++)
        order[i] = i;
    for (unsigned shift = 0; bits; shift += DIGIT_BITS, bits >>= DIGIT_BITS) {
        guint *sorted = spare;

        sort_by_digit(records, size, shift, order, sorted);
        spare = order;
        order = sorted;
    }
    rearrange(records, size, order);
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
