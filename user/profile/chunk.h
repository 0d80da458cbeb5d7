/* The encoding of one piece of the timeline: columns of varints, in a zstd frame. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define MAX_CHUNK_RUNS (1 << 18)
#define MAX_CHUNK_TICKS (1 << 16)

/* Consecutive ticks at each of which a thread was charged the same. */
struct charge_run {
    uint32_t first_tick; /* counted from the chunk's start */
    uint32_t ticks;
    uint32_t thread;
    uint32_t context;
    uint64_t amount; /* at each tick */
};

struct chunk {
    uint64_t start_ns;
    uint64_t period_ns;
    uint32_t ticks;
    GBytes *runs;
};

static inline uint64_t chunk_end_ns(const struct chunk *chunk)
{
    return chunk->start_ns + chunk->ticks * chunk->period_ns;
}

static inline uint32_t chunk_ticks_before(const struct chunk *chunk, uint64_t time_ns)
{
    if (time_ns <= chunk->start_ns)
        return 0;
    return MIN(chunk->ticks, (time_ns - chunk->start_ns - 1) / chunk->period_ns + 1);
}

/* Keeps the ticks in [from, to). Returns false if there are none. */
static inline bool run_clip(struct charge_run *run, uint32_t from, uint32_t to)
{
    uint32_t end = MIN(to, run->first_tick + run->ticks);

    run->first_tick = MAX(from, run->first_tick);
    run->ticks = end - run->first_tick;
    return run->first_tick < end;
}

/* Takes 1 to MAX_CHUNK_RUNS runs, each thread's in the order of their first ticks. */
GBytes *chunk_encode(const GArray *runs);

/*
 * Replaces the contents of runs, thread by thread. Returns false if the bytes are damaged, a run
 * lies outside the chunk, or an id is not below its count.
 */
bool chunk_decode(const struct chunk *chunk, uint32_t thread_count, uint32_t context_count,
                  GArray *runs);

/* Else glibc may give the buffers back after each chunk, to be faulted in again. */
void chunk_keep_freed_buffers(void);
