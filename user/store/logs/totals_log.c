/*
 * A large team changes some 100,000 totals a second, and an SQL row for each would cost more than
 * all the sampling. So the relation is a log of blocks: a commit appends what was added since the
 * last one, and a reader sums the blocks. Once the log is several times as long as the totals, it
 * is replaced by them, so that reading costs the same however long the run was.
 */
#include "store/logs/totals_log.h"

#include "profile/totals.h"
#include "profile/varint.h"
#include "store/relations/relation_writer.h"

#define BLOCK_ENTRIES 16384
#define LOG_GROWTH 4

struct totals_log {
    struct relation_writer *writer;
    GArray *saved; /* the file's amounts, beside profile->totals */
    size_t logged; /* entries in the file */
    bool partial;  /* the file has totals that the profile has forgotten */
};

struct totals_block {
    GBytes *entries; /* thread, context and amount, as varints */
};

struct totals_log *totals_log_new(struct database *database, GError **error)
{
    struct totals_log log = {.writer = relation_writer_new(database, &totals_relation, error)};

    if (!log.writer)
        return NULL;
    log.saved = g_array_new(FALSE, TRUE, sizeof(uint64_t));
    return g_memdup2(&log, sizeof(log));
}

void totals_log_free(struct totals_log *log)
{
    relation_writer_free(log->writer);
    g_array_unref(log->saved);
    g_free(log);
}

static uint64_t unsaved_amount(const struct totals_log *log, const struct profile *profile,
                               guint row)
{
    return g_array_index(profile->totals, struct total, row).amount -
           g_array_index(log->saved, uint64_t, row);
}

/* Takes either all the totals or the changes, from *row on, until the block is full. */
static GBytes *encode_block(struct totals_log *log, const struct profile *profile, bool whole,
                            guint *row)
{
    uint8_t *bytes = g_malloc_n(MIN(BLOCK_ENTRIES, profile->totals->len), 3 * MAX_VARINT_BYTES);
    uint8_t *out = bytes;

    for (guint count = 0; *row < profile->totals->len && count < BLOCK_ENTRIES; ++*row) {
        const struct total *total = &g_array_index(profile->totals, struct total, *row);
        uint64_t amount = whole ? total->amount : unsaved_amount(log, profile, *row);

        if (!amount && !whole)
            continue;
        out = varint_put(out, total->thread);
        out = varint_put(out, total->context);
        out = varint_put(out, amount);
        g_array_index(log->saved, uint64_t, *row) = total->amount;
        log->logged++;
        count++;
    }
    return g_bytes_new_take(bytes, out - bytes);
}

static bool should_replace(const struct totals_log *log, const struct profile *profile)
{
    size_t growth = profile->recording.complete ? 1 : LOG_GROWTH;
    size_t changed = 0;

    if (log->partial)
        return false;
    for (guint row = 0; row < profile->totals->len; row++)
        changed += unsaved_amount(log, profile, row) != 0;
    return relation_writer_is_empty(log->writer) ||
           log->logged + changed > growth * profile->totals->len;
}

bool totals_log_update(struct totals_log *log, const struct profile *profile, GError **error)
{
    g_array_set_size(log->saved, profile->totals->len);

    bool whole = should_replace(log, profile);
    if (whole && !relation_writer_clear(log->writer, error))
        return false;
    if (whole)
        log->logged = 0;
    for (guint row = 0; row < profile->totals->len;) {
        g_autoptr(GBytes) entries = encode_block(log, profile, whole, &row);

        if (g_bytes_get_size(entries) &&
            !relation_writer_append(log->writer, &(struct totals_block){entries}, error))
            return false;
    }
    return relation_writer_update_contents(log->writer, error);
}

void totals_log_take_over(struct totals_log *log, struct profile *profile)
{
    totals_forget(profile);
    g_array_set_size(log->saved, 0);
    log->partial = true;
}

bool totals_add_block(struct profile *profile, const void *row, uint64_t sums[MEASURE_COUNT])
{
    GBytes *entries = ((const struct totals_block *)row)->entries;

    if (!entries || !profile->threads->len)
        return false;

    const uint8_t *bytes = g_bytes_get_data(entries, NULL);
    struct varint_reader reader = {.at = bytes, .end = bytes + g_bytes_get_size(entries)};
    for (size_t count = 0; reader.at < reader.end; count++) {
        uint32_t thread = varint_take(&reader, profile->threads->len - 1);
        uint32_t context = varint_take(&reader, profile_context_count(profile) - 1);
        uint64_t *sum = &sums[profile_context(profile, context)->measure];
        uint64_t amount = varint_take(&reader, UINT64_MAX - *sum);

        if (reader.failed || count == BLOCK_ENTRIES)
            return false;
        *sum += amount;
        /* A finished file has each total once. */
        if (profile->recording.complete)
            profile_add_new(profile, (struct total){thread, context, amount});
        else
            profile_add(profile, thread, context, amount);
    }
    return true;
}

const struct relation totals_relation = {
    .name = "totals",
    .columns = (const struct stored_column[]){BYTES_COLUMN(struct totals_block, entries), {0}},
    .row_size = sizeof(struct totals_block),
};
