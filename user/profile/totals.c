/*
 * A large team changes some 100,000 totals a second, and an SQL row for each would cost more than
 * all the sampling. So the relation is a log of blocks: a commit appends what was added since the
 * last one, and a reader sums the blocks. Once the log is several times as long as the totals, it
 * is replaced by them, so that reading costs the same however long the run was.
 */
#include "profile/totals.h"

#include "base/hash.h"
#include "profile/varint.h"
#include "store/relations/relation_writer.h"

#define BLOCK_ENTRIES 16384
#define LOG_GROWTH 4
#define FIRST_SLOT_BITS 8

/* So one doubling makes room for a batch. */
G_STATIC_ASSERT(TOTALS_BATCH <= (1 << FIRST_SLOT_BITS) / 2);

/* The key is repeated here, as each further step of a look-up would be another cache miss. */
struct total_slot {
    uint32_t thread_plus_one; /* 0 if the slot is empty */
    uint32_t context;
    uint32_t row;
    struct latest_run latest_run;
};

struct totals_index {
    struct total_slot *slots; /* open addressing */
    unsigned slot_bits;
    GArray *saved;                /* the file's amounts, beside profile->totals */
    size_t logged;                /* entries in the file */
    bool partial;                 /* the file has totals that the profile has forgotten */
    uint64_t sums[MEASURE_COUNT]; /* of what was read */
};

struct totals_block {
    GBytes *entries; /* thread, context and amount, as varints */
};

struct totals_index *totals_index_new(void)
{
    struct totals_index *index = g_new0(struct totals_index, 1);

    index->slot_bits = FIRST_SLOT_BITS;
    index->slots = g_new0(struct total_slot, (size_t)1 << index->slot_bits);
    index->saved = g_array_new(FALSE, TRUE, sizeof(uint64_t));
    return index;
}

void totals_index_free(struct totals_index *index)
{
    g_free(index->slots);
    g_array_unref(index->saved);
    g_free(index);
}

static size_t first_probe(const struct totals_index *index, uint32_t thread, uint32_t context)
{
    uint64_t hash = ((uint64_t)thread << 32 | context) * HASH_MULTIPLIER;

    return (hash ^ hash >> 32) * HASH_MULTIPLIER >> (64 - index->slot_bits);
}

/* The total's slot, or the empty one where it belongs. */
static struct total_slot *slot_of(const struct totals_index *index, uint32_t thread,
                                  uint32_t context)
{
    size_t mask = ((size_t)1 << index->slot_bits) - 1;

    for (size_t at = first_probe(index, thread, context);; at = (at + 1) & mask) {
        struct total_slot *slot = &index->slots[at];

        if (!slot->thread_plus_one ||
            (slot->thread_plus_one == thread + 1 && slot->context == context))
            return slot;
    }
}

static void make_room(struct totals_index *index, size_t total_count)
{
    size_t slot_count = (size_t)1 << index->slot_bits;

    if (total_count < slot_count / 4 * 3)
        return;

    g_autofree struct total_slot *old = index->slots;
    index->slot_bits++;
    index->slots = g_new0(struct total_slot, 2 * slot_count);
    for (size_t i = 0; i < slot_count; i++) {
        if (old[i].thread_plus_one)
            *slot_of(index, old[i].thread_plus_one - 1, old[i].context) = old[i];
    }
}

static struct total_slot *claim_slot(struct profile *profile, uint32_t thread, uint32_t context)
{
    struct total_slot *slot = slot_of(profile->totals_index, thread, context);

    if (!slot->thread_plus_one) {
        *slot = (struct total_slot){thread + 1, context, .row = profile->totals->len};
        g_array_append_vals(profile->totals, &(struct total){thread, context, 0}, 1);
    }
    return slot;
}

static struct total *total_of(const struct profile *profile, const struct total_slot *slot)
{
    return &g_array_index(profile->totals, struct total, slot->row);
}

void totals_add(struct profile *profile, uint32_t thread, uint32_t context, uint64_t amount)
{
    make_room(profile->totals_index, profile->totals->len);

    const struct total_slot *slot = claim_slot(profile, thread, context);
    total_of(profile, slot)->amount += amount;
}

/* Step by step for all of them, so that their cache misses overlap. */
void totals_add_batch(struct profile *profile, const struct total *additions, size_t count,
                      struct latest_run **notes)
{
    struct totals_index *index = profile->totals_index;
    struct total_slot *slots[TOTALS_BATCH];

    make_room(index, profile->totals->len + count);
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(
            &index->slots[first_probe(index, additions[i].thread, additions[i].context)]);
    for (size_t i = 0; i < count; i++) {
        slots[i] = claim_slot(profile, additions[i].thread, additions[i].context);
        __builtin_prefetch(total_of(profile, slots[i]));
    }
    for (size_t i = 0; i < count; i++) {
        total_of(profile, slots[i])->amount += additions[i].amount;
        notes[i] = &slots[i]->latest_run;
    }
}

void totals_forget(struct profile *profile)
{
    totals_index_free(profile->totals_index);
    profile->totals_index = totals_index_new();
    profile->totals_index->partial = true;
    g_array_set_size(profile->totals, 0);
}

static uint64_t unsaved_amount(const struct profile *profile, guint row)
{
    return g_array_index(profile->totals, struct total, row).amount -
           g_array_index(profile->totals_index->saved, uint64_t, row);
}

/* Takes either all the totals or the changes, from *row on, until the block is full. */
static GBytes *encode_block(const struct profile *profile, bool whole, guint *row)
{
    struct totals_index *index = profile->totals_index;
    uint8_t *bytes = g_malloc_n(MIN(BLOCK_ENTRIES, profile->totals->len), 3 * MAX_VARINT_BYTES);
    uint8_t *out = bytes;

    for (guint count = 0; *row < profile->totals->len && count < BLOCK_ENTRIES; ++*row) {
        const struct total *total = &g_array_index(profile->totals, struct total, *row);
        uint64_t amount = whole ? total->amount : unsaved_amount(profile, *row);

        if (!amount && !whole)
            continue;
        out = varint_put(out, total->thread);
        out = varint_put(out, total->context);
        out = varint_put(out, amount);
        g_array_index(index->saved, uint64_t, *row) = total->amount;
        index->logged++;
        count++;
    }
    return g_bytes_new_take(bytes, out - bytes);
}

static bool should_replace_log(const struct relation_writer *writer, const struct profile *profile)
{
    const struct totals_index *index = profile->totals_index;
    size_t growth = profile->recording.complete ? 1 : LOG_GROWTH;
    size_t changed = 0;

    if (index->partial)
        return false;
    for (guint row = 0; row < profile->totals->len; row++)
        changed += unsaved_amount(profile, row) != 0;
    return relation_writer_is_empty(writer) ||
           index->logged + changed > growth * profile->totals->len;
}

static bool write_totals(struct relation_writer *writer, struct profile *profile, GError **error)
{
    struct totals_index *index = profile->totals_index;

    g_array_set_size(index->saved, profile->totals->len);

    bool whole = should_replace_log(writer, profile);
    if (whole && !relation_writer_clear(writer, error))
        return false;
    if (whole)
        index->logged = 0;
    for (guint row = 0; row < profile->totals->len;) {
        g_autoptr(GBytes) entries = encode_block(profile, whole, &row);

        if (g_bytes_get_size(entries) &&
            !relation_writer_append(writer, &(struct totals_block){entries}, error))
            return false;
    }
    return true;
}

static uint32_t add_block(struct profile *profile, const void *row)
{
    GBytes *entries = ((const struct totals_block *)row)->entries;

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

const struct relation totals_relation = {
    .name = "totals",
    .columns = (const struct stored_column[]){BYTES_COLUMN(struct totals_block, entries), {0}},
    .row_size = sizeof(struct totals_block),
    .add = add_block,
    .write_log = write_totals,
};
