/* One thread's observations, by the ticks that they stand for. */
#pragma once

#include <stdbool.h>

#include "sampler/run_store.h"

struct tick_run {
    uint64_t first_tick;
    uint64_t last_tick;
    const struct stored_run *stored;
};

/* All zeros is an empty queue. */
struct run_queue {
    struct tick_run *runs;
    uint32_t next;
    uint32_t count;
    uint32_t capacity;
    bool is_unsorted;
};

void run_queue_clear(struct run_queue *queue);
void run_queue_add(struct run_queue *queue, struct tick_run run);

/* By first tick. A thread that moves leaves its records in several CPUs' buffers. */
void run_queue_sort(struct run_queue *queue);

/* Passes the runs that end before the tick. Returns the next, which may start later; or NULL. */
static inline const struct tick_run *run_queue_advance(struct run_queue *queue, uint64_t tick)
{
    while (queue->next < queue->count && queue->runs[queue->next].last_tick < tick)
        queue->next++;
    return queue->next < queue->count ? &queue->runs[queue->next] : NULL;
}

/* Fetches the runs of the next few ticks. */
static inline void run_queue_prefetch(const struct run_queue *queue)
{
    __builtin_prefetch(queue->runs + queue->next + 3);
}

/* Makes the room of the runs that were passed free for new ones. */
void run_queue_compact(struct run_queue *queue);
