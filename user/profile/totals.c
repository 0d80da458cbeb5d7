/*
 * A large team changes some 100,000 totals a second, and an SQL row for each would cost more than
 * all the sampling. So the table is a log of blocks: a commit appends what was added since the last
 * one, and a reader sums the blocks. Once the log is several times as long as the totals, it is
 * replaced by them, so that reading costs the same however long the run was.
 */
#include "profile/totals.h"

#include "base/intern.h"
#include "profile/table_writer.h"
#include "profile/varint.h"

#define BLOCK_ENTRIES 16384
#define LOG_GROWTH 4

struct total_key {
    uint32_t thread_plus_one;
    uint32_t context;
};

struct total_extra {
    uint64_t unsaved;
    uint32_t timeline_word;
};

struct totals_index {
    struct intern_table *keys;
    GArray *extras;               /* struct total_extra, beside profile->totals */
    GArray *changed;              /* indexes of the totals with an unsaved amount */
    size_t logged;                /* entries in the file */
    bool partial;                 /* the file has totals that the profile has forgotten */
    uint64_t sums[MEASURE_COUNT]; /* of what was read */
};

struct block {
    GBytes *entries; /* thread, context and amount, as varints */
};

struct totals_index *totals_index_new(void)
{
    struct totals_index *index = g_new0(struct totals_index, 1);

    index->keys = intern_table_new(sizeof(struct total_key));
    index->extras = g_array_new(FALSE, TRUE, sizeof(struct total_extra));
    index->changed = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    return index;
}

void totals_index_free(struct totals_index *index)
{
    intern_table_free(index->keys);
    g_array_unref(index->extras);
    g_array_unref(index->changed);
    g_free(index);
}

uint32_t *totals_add(struct profile *profile, uint32_t thread, uint32_t context, uint64_t amount)
{
    struct totals_index *index = profile->totals_index;
    uint32_t row = intern(index->keys, &(struct total_key){thread + 1, context}) - 1;

    if (row == profile->totals->len) {
        g_array_append_vals(profile->totals, &(struct total){thread, context, 0}, 1);
        g_array_set_size(index->extras, row + 1);
    }
    g_array_index(profile->totals, struct total, row).amount += amount;

    struct total_extra *extra = &g_array_index(index->extras, struct total_extra, row);
    if (amount && !extra->unsaved)
        g_array_append_val(index->changed, row);
    extra->unsaved += amount;
    return &extra->timeline_word;
}

void totals_forget(struct profile *profile)
{
    totals_index_free(profile->totals_index);
    profile->totals_index = totals_index_new();
    profile->totals_index->partial = true;
    g_array_set_size(profile->totals, 0);
}

/* Entries first to end of either all the totals, or the changes. */
static GBytes *encode_block(const struct profile *profile, bool whole, guint first, guint end)
{
    const struct totals_index *index = profile->totals_index;
    uint8_t *bytes = g_malloc_n(end - first, 3 * MAX_VARINT_BYTES);
    uint8_t *out = bytes;

    for (guint i = first; i < end; i++) {
        uint32_t row = whole ? i : g_array_index(index->changed, uint32_t, i);
        const struct total *total = &g_array_index(profile->totals, struct total, row);
        struct total_extra *extra = &g_array_index(index->extras, struct total_extra, row);

        out = varint_put(out, total->thread);
        out = varint_put(out, total->context);
        out = varint_put(out, whole ? total->amount : extra->unsaved);
        extra->unsaved = 0;
    }
    return g_bytes_new_take(bytes, out - bytes);
}

static bool should_replace_log(const struct table_writer *writer, const struct profile *profile)
{
    const struct totals_index *index = profile->totals_index;
    size_t growth = profile->recording.complete ? 1 : LOG_GROWTH;

    if (index->partial)
        return false;
    return table_writer_is_empty(writer) ||
           index->logged + index->changed->len > growth * profile->totals->len;
}

static bool write_totals(struct table_writer *writer, struct profile *profile, GError **error)
{
    struct totals_index *index = profile->totals_index;
    bool whole = should_replace_log(writer, profile);
    guint count = whole ? profile->totals->len : index->changed->len;

    if (whole && !table_writer_clear(writer, error))
        return false;
    for (guint first = 0; first < count; first += BLOCK_ENTRIES) {
        g_autoptr(GBytes) entries =
            encode_block(profile, whole, first, MIN(count, first + BLOCK_ENTRIES));

        if (!table_writer_append(writer, &(struct block){entries}, error))
            return false;
    }
    index->logged = whole ? count : index->logged + count;
    g_array_set_size(index->changed, 0);
    return true;
}

static uint32_t add_block(struct profile *profile, const void *row)
{
    GBytes *entries = ((const struct block *)row)->entries;

    if (!entries || !profile->threads->len)
        return NO_ROW;

    const uint8_t *bytes = g_bytes_get_data(entries, NULL);
    struct varint_reader reader = {.at = bytes, .end = bytes + g_bytes_get_size(entries)};
    for (size_t count = 0; reader.at < reader.end; count++) {
        uint32_t thread = varint_take(&reader, profile->threads->len - 1);
        uint32_t context = varint_take(&reader, profile_context_count(profile) - 1);
        uint64_t *sum = &profile->totals_index->sums[profile_context(profile, context)->measure];
        uint64_t amount = varint_take(&reader, UINT64_MAX - *sum);

        if (reader.failed || count == BLOCK_ENTRIES)
            return NO_ROW;
        *sum += amount;
        totals_add(profile, thread, context, amount);
    }
    return 0;
}

const struct stored_table totals_table = {
    .name = "totals",
    .columns = (const struct stored_column[]){BYTES_COLUMN(struct block, entries), {0}},
    .row_size = sizeof(struct block),
    .add = add_block,
    .write_log = write_totals,
};
