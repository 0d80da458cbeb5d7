#include "sampler/run_queue.h"

#include <glib.h>
#include <string.h>

#define FIRST_CAPACITY 4

void run_queue_clear(struct run_queue *queue)
{
    g_free(queue->runs);
    *queue = (struct run_queue){0};
}

void run_queue_add(struct run_queue *queue, struct tick_run run)
{
    if (queue->count == queue->capacity) {
        queue->capacity = MAX(2 * queue->capacity, FIRST_CAPACITY);
        queue->runs = g_renew(struct tick_run, queue->runs, queue->capacity);
    }
    queue->is_unsorted |= queue->count && queue->runs[queue->count - 1].first_tick > run.first_tick;
    queue->runs[queue->count++] = run;
}

static int by_first_tick(const void *left, const void *right, void *unused G_GNUC_UNUSED)
{
    uint64_t left_tick = ((const struct tick_run *)left)->first_tick;
    uint64_t right_tick = ((const struct tick_run *)right)->first_tick;

    return (left_tick > right_tick) - (left_tick < right_tick);
}

void run_queue_sort(struct run_queue *queue)
{
    if (queue->is_unsorted)
        g_qsort_with_data(queue->runs + queue->next, (gint)(queue->count - queue->next),
                          sizeof(*queue->runs), by_first_tick, NULL);
    queue->is_unsorted = false;
}

void run_queue_compact(struct run_queue *queue)
{
    if (!queue->next)
        return;
    queue->count -= queue->next;
    memmove(queue->runs, queue->runs + queue->next, queue->count * sizeof(*queue->runs));
    queue->next = 0;
}
