/* Open addressing over ids: the collector interns several records for each sample. */
#include "base/intern.h"

#include <glib.h>
#include <string.h>

#include "base/hash.h"

#define BLOCK_RECORDS 256
#define FIRST_BUCKETS 64

struct bucket {
    uint32_t hash;
    uint32_t id_plus_one;
};

struct intern_table {
    size_t record_size;
    GPtrArray *blocks;
    struct bucket *buckets;
    uint32_t bucket_count;
    uint32_t count;
};

static uint32_t hash_record(const unsigned char *record, size_t size)
{
    uint64_t hash = 0;
    size_t at = 0;

    for (uint64_t word; at + sizeof(word) <= size; at += sizeof(word)) {
        memcpy(&word, record + at, sizeof(word));
        hash = (hash ^ hash >> 29 ^ word) * HASH_MULTIPLIER;
    }
    for (; at < size; at++)
        hash = (hash ^ hash >> 29 ^ record[at]) * HASH_MULTIPLIER;
    return hash >> 32;
}

static void *record_at(const struct intern_table *table, uint32_t id)
{
    char *block = table->blocks->pdata[id / BLOCK_RECORDS];

    return block + id % BLOCK_RECORDS * table->record_size;
}

static void grow_buckets(struct intern_table *table)
{
    uint32_t count = table->bucket_count * 2;
    struct bucket *buckets = g_new0(struct bucket, count);

    for (uint32_t i = 0; i < table->bucket_count; i++) {
        if (!table->buckets[i].id_plus_one)
            continue;
        uint32_t at = table->buckets[i].hash & (count - 1);
        while (buckets[at].id_plus_one)
            at = (at + 1) & (count - 1);
        buckets[at] = table->buckets[i];
    }
    g_free(table->buckets);
    table->buckets = buckets;
    table->bucket_count = count;
}

struct intern_table *intern_table_new(size_t record_size)
{
    struct intern_table *table = g_new0(struct intern_table, 1);
    g_autofree void *zeros = g_malloc0(record_size);

    table->record_size = record_size;
    table->blocks = g_ptr_array_new_with_free_func(g_free);
    table->buckets = g_new0(struct bucket, FIRST_BUCKETS);
    table->bucket_count = FIRST_BUCKETS;
    intern(table, zeros);
    return table;
}

void intern_table_free(struct intern_table *table)
{
    if (!table)
        return;
    g_ptr_array_unref(table->blocks);
    g_free(table->buckets);
    g_free(table);
}

/* The record's bucket, or the empty one where it belongs. */
static struct bucket *bucket_of(const struct intern_table *table, const void *record, uint32_t hash)
{
    uint32_t mask = table->bucket_count - 1;

    for (uint32_t at = hash & mask;; at = (at + 1) & mask) {
        struct bucket *bucket = &table->buckets[at];

        if (!bucket->id_plus_one ||
            (bucket->hash == hash &&
             memcmp(record_at(table, bucket->id_plus_one - 1), record, table->record_size) == 0))
            return bucket;
    }
}

uint32_t intern_find(const struct intern_table *table, const void *record)
{
    const struct bucket *bucket = bucket_of(table, record, hash_record(record, table->record_size));

    return bucket->id_plus_one ? bucket->id_plus_one - 1 : 0;
}

uint32_t intern(struct intern_table *table, const void *record)
{
    uint32_t hash = hash_record(record, table->record_size);
    struct bucket *bucket = bucket_of(table, record, hash);

    if (bucket->id_plus_one)
        return bucket->id_plus_one - 1;

    uint32_t id = table->count++;
    if (id % BLOCK_RECORDS == 0)
        g_ptr_array_add(table->blocks, g_malloc_n(BLOCK_RECORDS, table->record_size));
    memcpy(record_at(table, id), record, table->record_size);
    *bucket = (struct bucket){hash, id + 1};
    if (table->count > table->bucket_count / 2)
        grow_buckets(table);
    return id;
}

const void *intern_get(const struct intern_table *table, uint32_t id)
{
    g_assert(id < table->count);
    return record_at(table, id);
}

uint32_t intern_count(const struct intern_table *table)
{
    return table->count;
}
