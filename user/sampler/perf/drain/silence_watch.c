#include "sampler/perf/drain/silence_watch.h"

#include "arch_perf.h"
#include "base/clock.h"

/* In periods: two timers have given no sample. */
#define SILENT_PERIODS 2.25
/* After a timer was due: its sample has had time to come, and a call has hardly had time to end. */
#define EARLIEST_PROBE_NS (10 * NS_PER_US)
#define USUAL_PROBE_NS (25 * NS_PER_US)
#define LATEST_PROBE_NS (150 * NS_PER_US)
/* Where looks are seldom on time, a late probe is better than none for this long. */
#define LONGEST_UNPROBED_NS (100 * NS_PER_MS)
/* Looks are timed for a thread for this long after one of its timers gave no sample. */
#define PROBING_LASTS_NS (500 * NS_PER_MS)
#define NO_CPU UINT32_MAX

struct watched_thread {
    pid_t pid;
    pid_t tid;
    bool is_asleep;
    uint64_t stack_pointer;    /* at its latest sample, or 0 */
    uint64_t ran_ns;           /* its time on a CPU */
    uint64_t running_since_ns; /* which is not counted yet; or 0 */
    uint64_t seen_at_ns;       /* in its time on a CPU: its latest sample, fault or reading */
    uint64_t timer_at_ns;      /* likewise: its latest sample by a timer */
    uint32_t timer_cpu;        /* where that was, or NO_CPU once it has run on another */
    uint64_t sampled_ns;
    uint64_t gap_ns; /* when a timer was last found to have given no sample */
    uint64_t probed_ns;
    uint64_t awaited_ns; /* when a look was last timed for it */
    uint64_t turn_began_ns;
    uint32_t preemptions;          /* in a row, with only brief turns between them */
    uint32_t read_preemptions;     /* how many there were when its stack was last read */
    struct stack_copy *first_wait; /* or NULL. It matters only if the thread yields afterwards */
};

struct silence_watch {
    struct looks *looks;
    GHashTable *threads; /* by tid */
    bool awaited_main_thread;
};

static void free_thread(void *thread)
{
    g_free(((struct watched_thread *)thread)->first_wait);
    g_free(thread);
}

struct silence_watch *silence_watch_new(struct looks *looks)
{
    struct silence_watch *watch = g_new(struct silence_watch, 1);

    *watch = (struct silence_watch){
        looks, .threads = g_hash_table_new_full(NULL, NULL, NULL, free_thread)};
    return watch;
}

void silence_watch_free(struct silence_watch *watch)
{
    g_hash_table_unref(watch->threads);
    g_free(watch);
}

static struct watched_thread *thread_of(struct silence_watch *watch,
                                        const struct task_record *record)
{
    struct watched_thread *thread =
        g_hash_table_lookup(watch->threads, GINT_TO_POINTER(record->tid));

    if (!thread) {
        thread = g_new(struct watched_thread, 1);
        *thread = (struct watched_thread){record->pid, record->tid, .timer_cpu = NO_CPU};
        g_hash_table_insert(watch->threads, GINT_TO_POINTER(record->tid), thread);
    }
    return thread;
}

static uint64_t cpu_time_ns(const struct watched_thread *thread, uint64_t now_ns)
{
    return thread->ran_ns + now_ns - MIN(thread->running_since_ns ?: now_ns, now_ns);
}

static uint64_t silent_ns(const struct watched_thread *thread, uint64_t now_ns)
{
    return MAX(cpu_time_ns(thread, now_ns), thread->seen_at_ns) - thread->seen_at_ns;
}

static uint64_t since_timer_ns(const struct watched_thread *thread, uint64_t now_ns)
{
    return cpu_time_ns(thread, now_ns) - thread->timer_at_ns;
}

static void lose_track(G_GNUC_UNUSED void *tid, void *data, G_GNUC_UNUSED void *unused)
{
    struct watched_thread *thread = data;

    thread->preemptions = 0;
    thread->running_since_ns = 0;
    thread->seen_at_ns = thread->ran_ns;
    thread->timer_cpu = NO_CPU;
}

static void note_switch_out(struct watched_thread *thread, uint64_t time_ns)
{
    thread->ran_ns = cpu_time_ns(thread, time_ns);
    thread->running_since_ns = 0;
}

static void note_preemption(struct watched_thread *thread, uint64_t time_ns)
{
    if (time_ns - thread->turn_began_ns > BRIEF_TURN_NS)
        thread->preemptions = 0;
    if (!thread->preemptions) {
        thread->read_preemptions = 0;
        g_clear_pointer(&thread->first_wait, g_free);
    }
    thread->preemptions++;
    note_switch_out(thread, time_ns);
}

static void note_sample(struct watched_thread *thread, const struct task_record *record,
                        uint64_t period_ns)
{
    if (2 * silent_ns(thread, record->time_ns) > 3 * period_ns)
        thread->gap_ns = record->time_ns;
    thread->is_asleep = false;
    thread->sampled_ns = record->time_ns;
    thread->stack_pointer = unwind_stack_pointer(&record->copy->registers);
    thread->seen_at_ns = thread->ran_ns = cpu_time_ns(thread, record->time_ns);
    thread->running_since_ns = record->time_ns;
    if (record->news == TASK_SAMPLED) {
        thread->timer_at_ns = thread->ran_ns;
        thread->timer_cpu = record->cpu;
    }
}

static void note_sleep(struct watched_thread *thread, uint64_t time_ns)
{
    note_switch_out(thread, time_ns);
    thread->is_asleep = true;
    thread->preemptions = 0;
}

static void note_turn(struct watched_thread *thread, const struct task_record *record)
{
    thread->is_asleep = false;
    thread->running_since_ns = thread->turn_began_ns = record->time_ns;
    if (thread->timer_cpu != record->cpu)
        thread->timer_cpu = NO_CPU;
}

void silence_watch_hear(struct silence_watch *watch, const struct task_record *record)
{
    switch (record->news) {
    case TASK_SAMPLED:
    case TASK_FAULTED:
        note_sample(thread_of(watch, record), record, watch->looks->period_ns);
        break;
    case TASK_PREEMPTED:
        note_preemption(thread_of(watch, record), record->time_ns);
        break;
    case TASK_FELL_ASLEEP:
        note_sleep(thread_of(watch, record), record->time_ns);
        break;
    case TASK_GOT_CPU:
        note_turn(thread_of(watch, record), record);
        break;
    case TASK_EXITED:
        g_hash_table_remove(watch->threads, GINT_TO_POINTER(record->tid));
        break;
    case TASKS_UNSEEN:
        g_hash_table_foreach(watch->threads, lose_track, NULL);
        break;
    default:
        break;
    }
}

static struct stack_copy *read_frozen_stack(const struct silence_watch *watch,
                                            const struct watched_thread *thread)
{
    uint64_t began_ns = monotonic_ns();
    struct stack_copy *copy = g_malloc(sizeof(*copy) + 2 * LOOK_COPY_BYTES);
    uint64_t start = thread->stack_pointer - LOOK_COPY_BYTES;
    size_t size =
        looks_read_stack(watch->looks, thread->tid, start, copy->bytes, 2 * LOOK_COPY_BYTES);

    /* The stack may not reach that deep. */
    if (!size)
        size = looks_read_stack(watch->looks, thread->tid, start = thread->stack_pointer,
                                copy->bytes, LOOK_COPY_BYTES);
    *copy = (struct stack_copy){registers_of_sleeper(0, start), .system_call = UNKNOWN_SYSTEM_CALL,
                                .is_frozen = true, .began_ns = began_ns, .size = size};
    return copy;
}

/* Returns the time. */
static uint64_t add_copy(GArray *records, const struct watched_thread *thread, enum task_news news,
                         struct stack_copy *copy)
{
    struct task_record record = {monotonic_ns(), thread->pid, thread->tid, news, .copy = copy};

    g_array_append_val(records, record);
    return record.time_ns;
}

static bool is_long_silence(const struct silence_watch *watch, uint64_t length_ns)
{
    return (double)length_ns >= SILENT_PERIODS * (double)watch->looks->period_ns;
}

/* It is read at its first preemption, and at one of those that follow brief turns. */
static bool is_unread_yielder(const struct silence_watch *watch,
                              const struct watched_thread *thread, uint64_t now_ns)
{
    return thread->read_preemptions < MIN(thread->preemptions, 2) && !thread->running_since_ns &&
           is_long_silence(watch, now_ns - thread->sampled_ns);
}

static void read_yielder(const struct silence_watch *watch, struct watched_thread *thread,
                         GArray *records)
{
    thread->read_preemptions = thread->preemptions;
    if (thread->preemptions == 1) {
        thread->first_wait = read_frozen_stack(watch, thread);
        return;
    }
    if (thread->first_wait)
        add_copy(records, thread, TASK_FOUND_PREEMPTED, g_steal_pointer(&thread->first_wait));
    add_copy(records, thread, TASK_FOUND_YIELDING, read_frozen_stack(watch, thread));
}

static bool has_just_missed_timer(const struct silence_watch *watch,
                                  const struct watched_thread *thread, uint64_t known_ns)
{
    uint64_t since_ns = since_timer_ns(thread, known_ns);
    uint64_t late_ns = since_ns % watch->looks->period_ns;
    bool is_overdue = thread->probed_ns + LONGEST_UNPROBED_NS < known_ns;

    return thread->timer_cpu != NO_CPU && since_ns > watch->looks->period_ns &&
           late_ns >= EARLIEST_PROBE_NS && (late_ns <= LATEST_PROBE_NS || is_overdue) &&
           known_ns >= MAX(thread->probed_ns, thread->sampled_ns) + late_ns;
}

static void read_silent(struct silence_watch *watch, struct watched_thread *thread, uint64_t now_ns,
                        GArray *records)
{
    looks_attend(watch->looks, now_ns, silent_ns(thread, now_ns));
    thread->gap_ns = add_copy(records, thread, TASK_FOUND_SILENT, read_frozen_stack(watch, thread));
    thread->seen_at_ns = cpu_time_ns(thread, thread->gap_ns);
}

void silence_watch_look(struct silence_watch *watch, GArray *records)
{
    uint64_t now_ns = monotonic_ns();
    struct watched_thread *yielder = NULL;
    struct watched_thread *probed = NULL;
    struct watched_thread *thread;
    GHashTableIter each;

    g_hash_table_iter_init(&each, watch->threads);
    while (now_ns < watch->looks->end_ns && g_hash_table_iter_next(&each, NULL, (void **)&thread)) {
        if (thread->is_asleep || !thread->stack_pointer)
            continue;
        if (is_unread_yielder(watch, thread, now_ns) &&
            (!yielder || thread->sampled_ns < yielder->sampled_ns))
            yielder = thread;
        if (is_long_silence(watch, silent_ns(thread, now_ns))) {
            read_silent(watch, thread, now_ns, records);
            now_ns = monotonic_ns();
        } else if (has_just_missed_timer(watch, thread, watch->looks->known_ns) &&
                   (!probed || thread->probed_ns < probed->probed_ns)) {
            probed = thread;
        }
    }
    /* One of each at a look, as such a stack costs as much as some tens of samples. */
    if (probed)
        probed->probed_ns =
            add_copy(records, probed, TASK_PROBED, read_frozen_stack(watch, probed));
    if (yielder)
        read_yielder(watch, yielder, records);
}

/* Serial code makes most calls, so the main thread has every other turn. */
static struct watched_thread *next_awaited(struct silence_watch *watch, uint64_t now_ns)
{
    struct watched_thread *next = NULL;
    struct watched_thread *thread;
    GHashTableIter each;

    g_hash_table_iter_init(&each, watch->threads);
    while (g_hash_table_iter_next(&each, NULL, (void **)&thread)) {
        if (thread->is_asleep || thread->timer_cpu == NO_CPU ||
            thread->gap_ns + PROBING_LASTS_NS < now_ns)
            continue;
        if (thread->tid == thread->pid && !watch->awaited_main_thread)
            return thread;
        if (!next || thread->awaited_ns < next->awaited_ns)
            next = thread;
    }
    return next;
}

uint64_t silence_watch_rest_ns(struct silence_watch *watch, uint64_t now_ns, uint64_t most_ns)
{
    struct watched_thread *thread = next_awaited(watch, now_ns);

    if (!thread)
        return 0;
    thread->awaited_ns = now_ns;
    watch->awaited_main_thread = thread->tid == thread->pid;

    uint64_t beyond_ns = (since_timer_ns(thread, now_ns) + most_ns) % watch->looks->period_ns;
    return beyond_ns < most_ns ? most_ns - beyond_ns + USUAL_PROBE_NS : 0;
}
