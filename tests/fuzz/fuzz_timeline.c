/*
 * Decodes the input as a timeline chunk twice: as it is, and compressed first, since a fuzzer
 * seldom finds its way through zstd. Whatever is accepted must be in range, and encode to the same.
 */
#include <string.h>
#include <zstd.h>

#include "profile/chunk.h"

#define THREADS 5000
#define CONTEXTS 300
#define TICKS 200

static void check_chunk(const void *data, size_t size)
{
    g_autoptr(GBytes) bytes = g_bytes_new(data, size);
    g_autoptr(GArray) runs = g_array_new(FALSE, FALSE, sizeof(struct charge_run));
    g_autoptr(GArray) again = g_array_new(FALSE, FALSE, sizeof(struct charge_run));

    if (!chunk_decode(&(struct chunk){.ticks = TICKS, .runs = bytes}, THREADS, CONTEXTS, runs))
        return;
    for (guint i = 0; i < runs->len; i++) {
        const struct charge_run *run = &g_array_index(runs, struct charge_run, i);

        g_assert(run->thread < THREADS && run->context < CONTEXTS);
        g_assert(run->ticks > 0 && (uint64_t)run->first_tick + run->ticks <= TICKS);
    }

    g_autoptr(GBytes) encoded = chunk_encode(runs);
    g_assert(
        chunk_decode(&(struct chunk){.ticks = TICKS, .runs = encoded}, THREADS, CONTEXTS, again));
    g_assert(again->len == runs->len);
    g_assert(memcmp(again->data, runs->data, runs->len * sizeof(struct charge_run)) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t capacity = ZSTD_compressBound(size);
    g_autofree void *packed = g_malloc(capacity);

    check_chunk(data, size);
    check_chunk(packed, ZSTD_compress(packed, capacity, data, size, 1));
    return 0;
}
