#include "query/time/time_slices.h"

#include "base/intern.h"

struct entry_key {
    uint32_t slice_plus_one;
    uint32_t key;
};

static void start_empty(struct time_slices *slices)
{
    slices->entries = g_array_new(FALSE, FALSE, sizeof(struct slice_entry));
    slices->index = intern_table_new(sizeof(struct entry_key));
}

struct time_slices *time_slices_new(struct time_axis finest, uint32_t max_entries)
{
    struct time_slices *slices = g_new0(struct time_slices, 1);

    slices->axis = finest;
    slices->max_entries = max_entries;
    start_empty(slices);
    return slices;
}

void time_slices_free(struct time_slices *slices)
{
    if (!slices)
        return;
    g_array_unref(slices->entries);
    intern_table_free(slices->index);
    g_free(slices);
}

static void add_amount(struct time_slices *slices, uint32_t slice, uint32_t key, uint64_t amount)
{
    uint32_t at = intern(slices->index, &(struct entry_key){slice + 1, key}) - 1;

    if (at == slices->entries->len)
        g_array_append_vals(slices->entries, &(struct slice_entry){slice, key, 0}, 1);
    g_array_index(slices->entries, struct slice_entry, at).amount += amount;
}

static void coarsen(struct time_slices *slices)
{
    g_autoptr(GArray) finer = slices->entries;

    intern_table_free(slices->index);
    start_empty(slices);
    time_axis_coarsen(&slices->axis);
    for (guint i = 0; i < finer->len; i++) {
        const struct slice_entry *entry = &g_array_index(finer, struct slice_entry, i);

        add_amount(slices, entry->slice / 2, entry->key, entry->amount);
    }
}

void time_slices_add(struct time_slices *slices, const struct span *span, uint32_t key)
{
    struct span rest = *span;
    struct span_part part;

    while (time_axis_cut(&slices->axis, &rest, &part)) {
        if (part.amount)
            add_amount(slices, part.bin, key, part.amount);
    }
    while (slices->entries->len > slices->max_entries &&
           slices->axis.bin_count >= 2 * TIME_SLICES_MIN_COUNT)
        coarsen(slices);
}
