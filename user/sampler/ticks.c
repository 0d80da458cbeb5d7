#include "sampler/ticks.h"

#include "base/clock.h"
#include "sampler/run_queue.h"

/*
 * When a timer is late its CPU was usually stopped, and the thread with it, so the sample stands
 * for the ticks missed. A longer gap had no timer at all.
 */
#define MAX_STALL_NS (100 * NS_PER_MS)
#define CLOSINGS_TO_END 2
#define SAMPLES_PER_CALL 8192
#define TICKS_PER_CALL 256
/* About a second's work. Without a limit, each closing of an overload would outlast the last. */
#define SAMPLES_PER_CLOSING (1 << 22)
#define RECENT_QUEUES 1024

struct thread_queue {
    struct followed_thread thread;
    struct run_queue runs;
    bool has_stacks; /* those below were looked up during this closing */
    uint64_t given_tick;
    uint64_t given_observation_ns;
    struct code_stack *stack;
    struct code_stack *kernel_stack;
    unsigned silent_closings;
};

struct queued_event {
    uint64_t tick;
    uint64_t count;
    struct thread_identity identity;
    const struct stored_run *stored;
};

struct ticks {
    struct images *images;
    struct stacks *stacks;
    struct sample_sink sink;
    uint64_t max_stall_ticks;
    uint64_t first_tick;
    uint64_t closed_tick;
    uint64_t window_end; /* the last tick that a sleeper can be settled for */
    GPtrArray *queues;
    GHashTable *queue_of_serial;
    struct thread_queue *recent_queues[RECENT_QUEUES]; /* by serial: faster than the hash table */
    struct run_store *store;
    GArray *events;   /* struct queued_event */
    GArray *snapshot; /* struct sample */
    uint64_t given;   /* during this closing */
    uint64_t lost;
    uint64_t skipped;
    uint64_t running;
    uint64_t late;
};

struct ticks *ticks_new(struct images *images, struct stacks *stacks, uint64_t period_ns,
                        const struct sample_sink *sink)
{
    struct ticks *ticks = g_new0(struct ticks, 1);

    *ticks = (struct ticks){
        .images = images,
        .stacks = stacks,
        .sink = *sink,
        .max_stall_ticks = MAX_STALL_NS / period_ns + 2,
        .first_tick = UINT64_MAX,
        .queues = g_ptr_array_new(),
        .queue_of_serial = g_hash_table_new(NULL, NULL),
        .store = run_store_new(),
        .events = g_array_new(FALSE, FALSE, sizeof(struct queued_event)),
        .snapshot = g_array_new(FALSE, FALSE, sizeof(struct sample)),
    };
    return ticks;
}

static void end_thread(struct ticks *ticks, struct thread_queue *queue)
{
    uint32_t serial = queue->thread.identity.serial;

    ticks->sink.thread_ended(ticks->sink.data, &queue->thread);
    g_hash_table_remove(ticks->queue_of_serial, GUINT_TO_POINTER(serial));
    ticks->recent_queues[serial % RECENT_QUEUES] = NULL;
    run_queue_clear(&queue->runs);
    g_free(queue);
}

void ticks_free(struct ticks *ticks)
{
    if (!ticks)
        return;
    for (guint i = 0; i < ticks->queues->len; i++)
        end_thread(ticks, ticks->queues->pdata[i]);
    g_ptr_array_unref(ticks->queues);
    g_hash_table_unref(ticks->queue_of_serial);
    run_store_free(ticks->store);
    g_array_unref(ticks->events);
    g_array_unref(ticks->snapshot);
    g_free(ticks);
}

void ticks_start(struct ticks *ticks, uint64_t first_tick)
{
    ticks->first_tick = first_tick;
    ticks->closed_tick = first_tick - 1;
}

static struct thread_queue *find_queue(struct ticks *ticks, const struct thread_identity *identity)
{
    void *key = GUINT_TO_POINTER(identity->serial);
    struct thread_queue *queue = g_hash_table_lookup(ticks->queue_of_serial, key);

    if (!queue) {
        queue = g_new0(struct thread_queue, 1);
        queue->thread.identity = *identity;
        g_ptr_array_add(ticks->queues, queue);
        g_hash_table_insert(ticks->queue_of_serial, key, queue);
    }
    return queue;
}

static struct thread_queue *queue_of(struct ticks *ticks, const struct thread_identity *identity)
{
    struct thread_queue **recent = &ticks->recent_queues[identity->serial % RECENT_QUEUES];

    if (!*recent || (*recent)->thread.identity.serial != identity->serial)
        *recent = find_queue(ticks, identity);
    (*recent)->silent_closings = 0;
    return *recent;
}

void ticks_keep_thread(struct ticks *ticks, const struct thread_identity *identity)
{
    queue_of(ticks, identity);
}

/* The first of a claim's ticks that can still be used. Counts the others as lost. */
static uint64_t first_usable_tick(struct ticks *ticks, const struct thread_queue *queue,
                                  const struct tick_claim *claim)
{
    uint64_t owed = MAX(MAX(claim->first_tick, ticks->first_tick), queue->given_tick + 1);
    uint64_t usable = MAX(owed, ticks->closed_tick + 1);

    if (owed > claim->last_tick)
        return owed;
    if (claim->observation->flags & OBSERVED_ON_CPU) {
        usable = MAX(usable, claim->last_tick - ticks->max_stall_ticks);
        ticks->running += claim->last_tick - owed + 1;
        ticks->late += claim->last_tick - owed;
    }
    ticks->lost += MIN(usable, claim->last_tick + 1) - owed;
    return usable;
}

void ticks_add(struct ticks *ticks, const struct tick_claim *claim)
{
    struct thread_queue *queue = queue_of(ticks, claim->identity);
    uint64_t first_tick = first_usable_tick(ticks, queue, claim);

    if (first_tick <= claim->last_tick)
        run_queue_add(&queue->runs, (struct tick_run){first_tick, claim->last_tick,
                                                      run_store_add(ticks->store, claim)});
}

void ticks_add_event(struct ticks *ticks, const struct tick_claim *claim, uint64_t count)
{
    struct tick_claim open = *claim;

    queue_of(ticks, claim->identity);
    if (claim->last_tick + 1 < ticks->first_tick)
        return;
    /* One that comes late goes with the next tick to be closed. */
    open.last_tick = MAX(claim->last_tick, ticks->closed_tick + 1);

    struct queued_event event = {open.last_tick, count, *claim->identity,
                                 run_store_add(ticks->store, &open)};
    g_array_append_val(ticks->events, event);
}

static const struct queued_event *event_at(const GArray *events, guint index)
{
    return &g_array_index(events, struct queued_event, index);
}

static int by_tick(const void *left, const void *right)
{
    uint64_t left_tick = ((const struct queued_event *)left)->tick;
    uint64_t right_tick = ((const struct queued_event *)right)->tick;

    return (left_tick > right_tick) - (left_tick < right_tick);
}

static void join_image(struct ticks *ticks, struct followed_thread *thread)
{
    if (!thread->image)
        thread->image = images_find(ticks->images, &thread->identity);
}

static struct sample sample_of_run(struct ticks *ticks, struct thread_queue *queue,
                                   const struct stored_run *run, uint64_t tick)
{
    const struct observation *observation = &run->observation;
    bool is_new = observation->time_ns != queue->given_observation_ns;

    if (is_new || !queue->has_stacks) {
        queue->has_stacks = true;
        join_image(ticks, &queue->thread);
        memcpy(queue->thread.identity.name, run->name, sizeof(run->name));
        queue->stack = stacks_user(ticks->stacks, queue->thread.image, observation);
        queue->kernel_stack = stacks_kernel(ticks->stacks, observation);
    }
    queue->given_observation_ns = observation->time_ns;
    queue->given_tick = tick;
    return (struct sample){
        .thread = &queue->thread,
        .observation = observation,
        .stack = queue->stack,
        .kernel_stack = queue->kernel_stack,
        .is_new = is_new,
        .was_woken = !(observation->flags & (OBSERVED_ON_CPU | OBSERVED_RUNNABLE)) && run->woken &&
                     tick > run->woken,
    };
}

static const struct stored_run *run_at(struct thread_queue *queue, uint64_t tick)
{
    const struct tick_run *run = run_queue_advance(&queue->runs, tick);

    return run && run->first_tick <= tick ? run->stored : NULL;
}

static uint32_t still_ticks(const struct ticks *ticks, struct thread_queue *queue, uint64_t tick)
{
    const struct tick_run *run = run_queue_advance(&queue->runs, tick);

    return run->last_tick >= ticks->window_end && !run->stored->woken ? ticks->window_end - tick
                                                                      : 0;
}

static void drop_settled(struct ticks *ticks, GPtrArray *busy_queues)
{
    guint kept = 0;

    for (guint i = 0; i < busy_queues->len; i++) {
        struct thread_queue *queue = busy_queues->pdata[i];

        if (queue->thread.is_settled)
            queue->given_tick = ticks->window_end;
        else
            busy_queues->pdata[kept++] = queue;
        queue->thread.is_settled = false;
    }
    g_ptr_array_set_size(busy_queues, (gint)kept);
}

static void close_tick(struct ticks *ticks, GPtrArray *busy_queues, uint64_t tick)
{
    struct sample *samples = (struct sample *)ticks->snapshot->data;
    size_t count = 0;
    bool may_settle = false;

    /* A pass of its own, so that the cache misses overlap. */
    for (guint i = 0; i < busy_queues->len; i++) {
        struct thread_queue *queue = busy_queues->pdata[i];
        const struct stored_run *run = run_at(queue, tick);

        if (run)
            stored_run_prefetch(run);
        run_queue_prefetch(&queue->runs);
    }
    for (guint i = 0; i < busy_queues->len; i++) {
        struct thread_queue *queue = busy_queues->pdata[i];
        const struct stored_run *run = run_at(queue, tick);

        if (!run)
            continue;
        samples[count] = sample_of_run(ticks, queue, run, tick);
        samples[count].still_ticks = still_ticks(ticks, queue, tick);
        may_settle |= samples[count++].still_ticks > 0;
    }
    if (count > 0)
        ticks->sink.snapshot(ticks->sink.data, tick - ticks->first_tick, samples, count);
    if (may_settle)
        drop_settled(ticks, busy_queues);
    ticks->given += count;
}

static void skip_ticks(struct ticks *ticks, const GPtrArray *busy_queues, uint64_t last_tick)
{
    for (guint i = 0; i < busy_queues->len; i++) {
        struct thread_queue *queue = busy_queues->pdata[i];

        for (uint32_t next = queue->runs.next; next < queue->runs.count; next++) {
            const struct tick_run *run = &queue->runs.runs[next];
            uint64_t before = MAX(run->first_tick - 1, MAX(queue->given_tick, ticks->closed_tick));
            uint64_t last = MIN(run->last_tick, last_tick);

            if (last > before) {
                ticks->skipped += last - before;
                queue->given_tick = last;
            }
        }
    }
    ticks->closed_tick = last_tick;
}

static void give_event(struct ticks *ticks, const struct queued_event *event, uint64_t tick)
{
    struct followed_thread *thread = &queue_of(ticks, &event->identity)->thread;
    const struct observation *observation = &event->stored->observation;

    join_image(ticks, thread);

    struct sample sample = {
        .thread = thread,
        .observation = observation,
        .stack = stacks_user(ticks->stacks, thread->image, observation),
        .kernel_stack = stacks_kernel(ticks->stacks, observation),
        .events = event->count,
    };
    ticks->sink.event(ticks->sink.data, tick - ticks->first_tick, &sample);
}

static void end_closing(struct ticks *ticks)
{
    guint kept = 0;

    for (guint i = 0; i < ticks->queues->len; i++) {
        struct thread_queue *queue = ticks->queues->pdata[i];

        run_queue_advance(&queue->runs, ticks->closed_tick + 1);
        run_queue_compact(&queue->runs);
        queue->has_stacks = false;
        if (queue->runs.count == 0 && ++queue->silent_closings > CLOSINGS_TO_END)
            end_thread(ticks, queue);
        else
            ticks->queues->pdata[kept++] = queue;
    }
    g_ptr_array_set_size(ticks->queues, (gint)kept);
    ticks->given = 0;
}

/* Sorts the queues, and lists those with a run that starts by the given tick. */
static GPtrArray *find_busy_queues(struct ticks *ticks, uint64_t tick)
{
    GPtrArray *busy_queues = g_ptr_array_new();

    for (guint i = 0; i < ticks->queues->len; i++) {
        struct thread_queue *queue = ticks->queues->pdata[i];

        run_queue_sort(&queue->runs);

        const struct tick_run *run = run_queue_advance(&queue->runs, ticks->closed_tick + 1);
        if (run && run->first_tick <= tick && queue->given_tick < tick)
            g_ptr_array_add(busy_queues, queue);
    }
    return busy_queues;
}

bool ticks_close(struct ticks *ticks, uint64_t last_tick)
{
    if (ticks->closed_tick >= ticks->window_end)
        ticks->window_end = MIN(last_tick, ticks->closed_tick + TICKS_PER_CALL);

    uint64_t pause_tick = ticks->window_end;
    uint64_t pause_given = ticks->given + SAMPLES_PER_CALL;
    bool is_overloaded = ticks->given >= SAMPLES_PER_CLOSING;
    g_autoptr(GPtrArray) busy_queues =
        find_busy_queues(ticks, is_overloaded ? last_tick : pause_tick);
    GArray *events = ticks->events;
    guint next_event = 0;

    if (is_overloaded)
        skip_ticks(ticks, busy_queues, last_tick);
    g_array_sort(events, by_tick);
    g_array_set_size(ticks->snapshot, busy_queues->len);
    while (ticks->closed_tick < pause_tick && ticks->given < pause_given) {
        uint64_t tick = ++ticks->closed_tick;

        close_tick(ticks, busy_queues, tick);
        while (next_event < events->len && event_at(events, next_event)->tick <= tick)
            give_event(ticks, event_at(events, next_event++), tick);
    }
    /* Those of ticks that were skipped. */
    while (next_event < events->len && event_at(events, next_event)->tick <= ticks->closed_tick)
        give_event(ticks, event_at(events, next_event++), ticks->closed_tick);
    g_array_remove_range(events, 0, next_event);
    run_store_release(ticks->store, ticks->closed_tick);
    if (ticks->closed_tick < last_tick)
        return false;
    end_closing(ticks);
    return true;
}

uint64_t ticks_skipped(const struct ticks *ticks)
{
    return ticks->skipped;
}

uint64_t ticks_lost(const struct ticks *ticks)
{
    return ticks->lost;
}

uint64_t ticks_running(const struct ticks *ticks)
{
    return ticks->running;
}

double ticks_late_share(const struct ticks *ticks)
{
    return ticks->running ? (double)ticks->late / (double)ticks->running : 0;
}
