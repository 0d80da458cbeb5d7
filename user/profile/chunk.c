#include "profile/chunk.h"

#include <malloc.h>
#include <zstd.h>

#include "profile/varint.h"

#define RUN_FIELDS 5
#define MAX_RAW_BYTES(runs) ((1 + (size_t)(runs)*RUN_FIELDS) * MAX_VARINT_BYTES)
#define COMPRESSION_LEVEL 1
#define DIGIT_BITS 11
#define DIGITS (1 << DIGIT_BITS)
/* Above the largest buffer for encoding a chunk. */
#define LARGEST_REUSED_BYTES (2 << 20)

void chunk_keep_freed_buffers(void)
{
    mallopt(M_MMAP_THRESHOLD, LARGEST_REUSED_BYTES);
    mallopt(M_TRIM_THRESHOLD, 4 * LARGEST_REUSED_BYTES);
}

/* One stable pass of a radix sort. */
static struct charge_run *copy_by_digit(const struct charge_run *runs, size_t count,
                                        uint32_t lowest, unsigned shift)
{
    struct charge_run *sorted = g_new(struct charge_run, count);
    uint32_t starts[DIGITS + 1] = {0};

    for (size_t i = 0; i < count; i++)
        starts[((runs[i].thread - lowest) >> shift) % DIGITS + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++)
        starts[digit] += starts[digit - 1];
    for (size_t i = 0; i < count; i++)
        sorted[starts[((runs[i].thread - lowest) >> shift) % DIGITS]++] = runs[i];
    return sorted;
}

static struct charge_run *copy_by_thread(const struct charge_run *runs, size_t count)
{
    uint32_t lowest = UINT32_MAX;
    uint32_t highest = 0;

    for (size_t i = 0; i < count; i++) {
        lowest = MIN(lowest, runs[i].thread);
        highest = MAX(highest, runs[i].thread);
    }

    struct charge_run *sorted = copy_by_digit(runs, count, lowest, 0);
    for (unsigned shift = DIGIT_BITS; (uint64_t)(highest - lowest) >> shift; shift += DIGIT_BITS) {
        g_autofree struct charge_run *previous = sorted;

        sorted = copy_by_digit(previous, count, lowest, shift);
    }
    return sorted;
}

/* Column by column, as all but the contexts are then long stretches of equal bytes. */
static uint8_t *put_runs(uint8_t *out, const struct charge_run *runs, size_t count)
{
    out = varint_put(out, count);
    for (size_t i = 0; i < count; i++)
        out = varint_put(out, runs[i].thread - (i ? runs[i - 1].thread : 0));
    for (size_t i = 0; i < count; i++) {
        bool same_thread = i && runs[i].thread == runs[i - 1].thread;

        out = varint_put(out, runs[i].first_tick - (same_thread ? runs[i - 1].first_tick : 0));
    }
    for (size_t i = 0; i < count; i++)
        out = varint_put(out, runs[i].ticks);
    for (size_t i = 0; i < count; i++)
        out = varint_put(out, runs[i].context);
    for (size_t i = 0; i < count; i++)
        out = varint_put(out, runs[i].amount);
    return out;
}

GBytes *chunk_encode(const GArray *runs)
{
    g_autofree struct charge_run *sorted =
        copy_by_thread((const struct charge_run *)runs->data, runs->len);
    g_autofree uint8_t *raw = g_malloc(MAX_RAW_BYTES(runs->len));
    size_t raw_size = put_runs(raw, sorted, runs->len) - raw;
    size_t capacity = ZSTD_compressBound(raw_size);
    g_autofree void *packed = g_malloc(capacity);
    size_t size = ZSTD_compress(packed, capacity, raw, raw_size, COMPRESSION_LEVEL);

    if (ZSTD_isError(size))
        g_error("cannot compress the timeline: %s", ZSTD_getErrorName(size));
    return g_bytes_new(packed, size);
}

static void take_runs(struct varint_reader *reader, const struct chunk *chunk,
                      struct charge_run *runs, size_t count, uint32_t thread_count,
                      uint32_t context_count)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t previous = i ? runs[i - 1].thread : 0;

        runs[i].thread = previous + varint_take(reader, thread_count - 1 - previous);
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t previous = i && runs[i].thread == runs[i - 1].thread ? runs[i - 1].first_tick : 0;

        runs[i].first_tick = previous + varint_take(reader, chunk->ticks - 1 - previous);
    }
    for (size_t i = 0; i < count; i++) {
        runs[i].ticks = varint_take(reader, chunk->ticks - runs[i].first_tick);
        reader->failed |= !runs[i].ticks;
    }
    for (size_t i = 0; i < count; i++)
        runs[i].context = varint_take(reader, context_count - 1);
    for (size_t i = 0; i < count; i++)
        runs[i].amount = varint_take(reader, UINT64_MAX / MAX_CHUNK_TICKS);
}

bool chunk_decode(const struct chunk *chunk, uint32_t thread_count, uint32_t context_count,
                  GArray *runs)
{
    if (!chunk->runs || !chunk->ticks || !thread_count || !context_count)
        return false;

    size_t packed_size = 0;
    const void *packed = g_bytes_get_data(chunk->runs, &packed_size);
    unsigned long long size = ZSTD_getFrameContentSize(packed, packed_size);
    if (size == 0 || size > MAX_RAW_BYTES(MAX_CHUNK_RUNS))
        return false;

    g_autofree uint8_t *raw = g_malloc(size);
    if (ZSTD_decompress(raw, size, packed, packed_size) != size)
        return false;

    struct varint_reader reader = {.at = raw, .end = raw + size};
    g_array_set_size(runs, varint_take(&reader, MIN(MAX_CHUNK_RUNS, size / RUN_FIELDS)));
    take_runs(&reader, chunk, (struct charge_run *)runs->data, runs->len, thread_count,
              context_count);
    return runs->len && !reader.failed && reader.at == reader.end;
}
