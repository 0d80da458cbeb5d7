#include "sampler/perf/sleep_watch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arch_perf.h"
#include "base/clock.h"
#include "target/memory.h"

/* Reading one takes about 5 µs, so a look stays a small part of a tick. */
#define SLEEPERS_PER_LOOK 16
/* The kernel can make a reader wait for a thread that is just leaving its CPU. */
#define LONGEST_LOOK_NS NS_PER_MS
/* A thread that has been preempted for longer may have moved to another CPU. */
#define USUAL_ABSENCE_NS (10 * NS_PER_MS)
/* Frequent looks take a CPU from the target, so they go on only while it is hidden from its timers
 * for one part in this many. */
#define ATTENTION_PER_HIDDEN_TIME 200
#define LONGEST_ATTENTION_NS NS_PER_SECOND
#define COPY_BYTES (16 << 10)
/* In periods: two timers have given no sample. */
#define SILENT_PERIODS 2.25
/* A probe costs as much as some tens of samples, so only one thread is read at each look. It is
 * read this long after its timer was due: the sample has had time to come, and a call has not yet
 * ended. */
#define EARLIEST_PROBE_NS (20 * NS_PER_US)
#define USUAL_PROBE_NS (40 * NS_PER_US)
#define LATEST_PROBE_NS (300 * NS_PER_US)
/* Looks are timed for a thread for this long after one of its timers gave no sample. */
#define PROBING_LASTS_NS (500 * NS_PER_MS)
/* The call's number and six arguments, the stack pointer, and the place in the code. */
#define MOST_FIELDS 9
#define FEWEST_FIELDS 3

#define NO_CPU UINT32_MAX

enum sleep_stage {
    NOT_ASLEEP,
    SLEEP_READ, /* it is only asked whether it has been woken */
    SLEEP_UNREAD,
};

struct watched_thread {
    pid_t pid;
    pid_t tid;
    int fd; /* its file `syscall`, or -1 */
    enum sleep_stage stage;
    uint64_t read_ns;
    bool has_shown_sleep;
    uint64_t fell_asleep_ns;   /* or 0, once it has had a CPU again */
    uint64_t asleep_ns;        /* when it was last known to be */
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
    uint64_t preempted_ns;
    uint32_t preemptions;          /* in a row, with only brief turns between them */
    uint32_t read_preemptions;     /* how many there were when its stack was last read */
    struct stack_copy *first_wait; /* or NULL. It matters only if the thread yields afterwards */
};

struct sleep_watch {
    uint64_t period_ns;
    GHashTable *stack_tops;
    bool sees_all_cpus;
    GHashTable *threads; /* by tid */
    GPtrArray *due;
    uint64_t attentive_until_ns;
    bool awaited_main_thread;
    bool was_refused;
};

static void free_thread(void *data)
{
    struct watched_thread *thread = data;

    if (thread->fd >= 0)
        close(thread->fd);
    g_free(thread->first_wait);
    g_free(thread);
}

struct sleep_watch *sleep_watch_new(uint64_t period_ns, GHashTable *stack_tops, bool sees_all_cpus)
{
    struct sleep_watch *watch = g_new0(struct sleep_watch, 1);

    watch->period_ns = period_ns;
    watch->stack_tops = stack_tops;
    watch->sees_all_cpus = sees_all_cpus;
    watch->threads = g_hash_table_new_full(NULL, NULL, NULL, free_thread);
    watch->due = g_ptr_array_new();
    return watch;
}

void sleep_watch_free(struct sleep_watch *watch)
{
    g_hash_table_unref(watch->threads);
    g_ptr_array_unref(watch->due);
    g_free(watch);
}

static struct watched_thread *thread_of(struct sleep_watch *watch, const struct task_record *record)
{
    struct watched_thread *thread =
        g_hash_table_lookup(watch->threads, GINT_TO_POINTER(record->tid));

    if (!thread) {
        thread = g_new(struct watched_thread, 1);
        *thread = (struct watched_thread){record->pid, record->tid, .fd = -1, .timer_cpu = NO_CPU};
        g_hash_table_insert(watch->threads, GINT_TO_POINTER(record->tid), thread);
    }
    return thread;
}

static void earn_attention(struct sleep_watch *watch, uint64_t now_ns, uint64_t hidden_ns)
{
    watch->attentive_until_ns =
        MIN(MAX(watch->attentive_until_ns, now_ns) + ATTENTION_PER_HIDDEN_TIME * hidden_ns,
            now_ns + LONGEST_ATTENTION_NS);
}

static uint64_t cpu_time_ns(const struct watched_thread *thread, uint64_t now_ns)
{
    return thread->ran_ns + now_ns - MIN(thread->running_since_ns ?: now_ns, now_ns);
}

static uint64_t silent_ns(const struct watched_thread *thread, uint64_t now_ns)
{
    return MAX(cpu_time_ns(thread, now_ns), thread->seen_at_ns) - thread->seen_at_ns;
}

static void mark_unread(G_GNUC_UNUSED void *tid, void *data, G_GNUC_UNUSED void *unused)
{
    struct watched_thread *thread = data;

    thread->stage = SLEEP_UNREAD;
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
    thread->preempted_ns = time_ns;
    note_switch_out(thread, time_ns);
}

static void note_sample(struct watched_thread *thread, const struct task_record *record,
                        uint64_t period_ns)
{
    if (2 * silent_ns(thread, record->time_ns) > 3 * period_ns)
        thread->gap_ns = record->time_ns;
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
    thread->stage = SLEEP_UNREAD;
    thread->preemptions = 0;
    thread->fell_asleep_ns = thread->asleep_ns = time_ns;
}

static void note_turn(struct sleep_watch *watch, const struct task_record *record)
{
    struct watched_thread *thread = thread_of(watch, record);
    uint64_t time_ns = record->time_ns;

    if (thread->fell_asleep_ns)
        earn_attention(watch, time_ns, time_ns - MIN(thread->fell_asleep_ns, time_ns));
    thread->fell_asleep_ns = 0;
    thread->stage = NOT_ASLEEP;
    thread->running_since_ns = thread->turn_began_ns = time_ns;
    if (thread->timer_cpu != record->cpu)
        thread->timer_cpu = NO_CPU;
}

void sleep_watch_hear(struct sleep_watch *watch, const struct task_record *record)
{
    switch (record->news) {
    case TASK_SAMPLED:
    case TASK_FAULTED:
        note_sample(thread_of(watch, record), record, watch->period_ns);
        break;
    case TASK_PREEMPTED:
        note_preemption(thread_of(watch, record), record->time_ns);
        break;
    case TASK_FELL_ASLEEP:
        note_sleep(thread_of(watch, record), record->time_ns);
        break;
    case TASK_BORN:
        /* One that was there before the attach may be asleep. */
        thread_of(watch, record)->stage = record->change->creator ? NOT_ASLEEP : SLEEP_UNREAD;
        break;
    case TASK_GOT_CPU:
        note_turn(watch, record);
        break;
    case TASK_EXITED:
        g_hash_table_remove(watch->threads, GINT_TO_POINTER(record->tid));
        break;
    case TASKS_UNSEEN:
        g_hash_table_foreach(watch->threads, mark_unread, NULL);
        break;
    default:
        break;
    }
}

/* Returns how many fields there are: none if it runs, and -1 with errno if it cannot be read. */
static int read_fields(struct watched_thread *thread, uint64_t fields[MOST_FIELDS])
{
    char text[MOST_FIELDS * sizeof("0x0123456789abcdef ")];
    int count = 0;

    if (thread->fd < 0) {
        g_snprintf(text, sizeof(text), "/proc/%d/task/%d/syscall", thread->pid, thread->tid);
        thread->fd = open(text, O_RDONLY | O_CLOEXEC);
    }

    ssize_t length = thread->fd < 0 ? -1 : pread(thread->fd, text, sizeof(text) - 1, 0);
    if (length < 0)
        return -1;
    text[length] = '\0';
    for (char *at = text, *end; count < MOST_FIELDS; at = end) {
        fields[count] = strtoull(at, &end, 0);
        if (end == at)
            break;
        count++;
    }
    return count;
}

static size_t read_stack(const struct sleep_watch *watch, pid_t tid, uint64_t start, void *to,
                         size_t size)
{
    return memory_read(tid, start, to, size_below_top(watch->stack_tops, tid, start, size));
}

static struct stack_copy *copy_sleeper(const struct sleep_watch *watch, pid_t tid,
                                       const uint64_t *fields, int count)
{
    struct stack_copy *copy = g_malloc(sizeof(*copy) + COPY_BYTES);
    struct mutex_head head;

    *copy = (struct stack_copy){registers_of_sleeper(fields[count - 1], fields[count - 2]),
                                .system_call = (int32_t)fields[0]};
    if (count == MOST_FIELDS)
        memcpy(copy->arguments, fields + 1, sizeof(copy->arguments));
    copy->size = read_stack(watch, tid, fields[count - 2], copy->bytes, COPY_BYTES);
    if (copy->system_call == SYS_futex &&
        memory_read(tid, copy->arguments[0], &head, sizeof(head)) == sizeof(head) && head.lock)
        copy->futex_owner = head.owner;
    return g_realloc(copy, sizeof(*copy) + copy->size);
}

static void look_at(struct sleep_watch *watch, struct watched_thread *thread, GArray *records)
{
    uint64_t fields[MOST_FIELDS];
    struct task_record record = {.pid = thread->pid, .tid = thread->tid};
    enum sleep_stage stage = thread->stage;

    thread->read_ns = monotonic_ns();

    int count = read_fields(thread, fields);
    bool is_asleep = count >= FEWEST_FIELDS && fields[count - 1];

    thread->stage = is_asleep ? SLEEP_READ : NOT_ASLEEP;
    if (is_asleep)
        thread->asleep_ns = thread->read_ns;
    if (is_asleep && stage == SLEEP_UNREAD) {
        thread->has_shown_sleep = true;
        record.news = TASK_FOUND_ASLEEP;
        record.copy = copy_sleeper(watch, thread->tid, fields, count);
        record.copy->began_ns = thread->read_ns;
        record.time_ns = monotonic_ns();
    } else if (count == 0) {
        record.news = TASK_FOUND_WOKEN;
        record.woken_ns = (thread->asleep_ns + thread->read_ns) / 2;
        record.time_ns = monotonic_ns();
    } else if (count < 0 && (errno == ENOENT || errno == ESRCH)) {
        record.news = TASK_EXITED;
        record.time_ns = monotonic_ns();
    } else {
        watch->was_refused |= count < 0 && errno == EPERM;
        return;
    }
    g_array_append_val(records, record);
}

/* /proc says only that such a thread runs, but its stack stands still. */
static struct stack_copy *read_frozen_stack(const struct sleep_watch *watch,
                                            const struct watched_thread *thread)
{
    uint64_t began_ns = monotonic_ns();
    struct stack_copy *copy = g_malloc(sizeof(*copy) + 2 * COPY_BYTES);
    uint64_t start = thread->stack_pointer - COPY_BYTES;
    size_t size = read_stack(watch, thread->tid, start, copy->bytes, 2 * COPY_BYTES);

    /* The stack may not reach that deep. */
    if (!size)
        size =
            read_stack(watch, thread->tid, start = thread->stack_pointer, copy->bytes, COPY_BYTES);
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

static bool is_long_silence(const struct sleep_watch *watch, uint64_t length_ns)
{
    return (double)length_ns >= SILENT_PERIODS * (double)watch->period_ns;
}

/* It is read at its first preemption, and at one of those that follow brief turns. */
static bool is_unread_yielder(const struct sleep_watch *watch, const struct watched_thread *thread,
                              uint64_t now_ns)
{
    return thread->read_preemptions < MIN(thread->preemptions, 2) && !thread->running_since_ns &&
           is_long_silence(watch, now_ns - thread->sampled_ns);
}

static void read_yielder(const struct sleep_watch *watch, struct watched_thread *thread,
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

static bool has_just_missed_timer(const struct sleep_watch *watch,
                                  const struct watched_thread *thread, uint64_t known_ns)
{
    uint64_t since_ns = cpu_time_ns(thread, known_ns) - thread->timer_at_ns;
    uint64_t late_ns = since_ns % watch->period_ns;

    return thread->timer_cpu != NO_CPU && since_ns > watch->period_ns &&
           late_ns >= EARLIEST_PROBE_NS && late_ns <= LATEST_PROBE_NS &&
           known_ns >= MAX(thread->probed_ns, thread->sampled_ns) + late_ns;
}

/* A long call gives no samples, and a thread that yields has too little time on a CPU for one. */
static void look_at_silent_threads(struct sleep_watch *watch, uint64_t known_ns, uint64_t end_ns,
                                   GArray *records)
{
    uint64_t now_ns = monotonic_ns();
    struct watched_thread *yielder = NULL;
    struct watched_thread *probed = NULL;
    struct watched_thread *thread;
    GHashTableIter each;

    g_hash_table_iter_init(&each, watch->threads);
    while (now_ns < end_ns && g_hash_table_iter_next(&each, NULL, (void **)&thread)) {
        if (thread->stage != NOT_ASLEEP || !thread->stack_pointer)
            continue;
        if (is_unread_yielder(watch, thread, now_ns) &&
            (!yielder || thread->sampled_ns < yielder->sampled_ns))
            yielder = thread;
        if (!is_long_silence(watch, silent_ns(thread, now_ns))) {
            if (has_just_missed_timer(watch, thread, known_ns) &&
                (!probed || thread->probed_ns < probed->probed_ns))
                probed = thread;
            continue;
        }
        earn_attention(watch, now_ns, silent_ns(thread, now_ns));
        now_ns = add_copy(records, thread, TASK_FOUND_SILENT, read_frozen_stack(watch, thread));
        thread->gap_ns = now_ns;
        thread->seen_at_ns = cpu_time_ns(thread, now_ns);
    }
    if (probed)
        probed->probed_ns =
            add_copy(records, probed, TASK_PROBED, read_frozen_stack(watch, probed));
    /* One for each look: where threads yield, the collector is short of CPU too. */
    if (yielder)
        read_yielder(watch, yielder, records);
}

/* A thread's first sleep has no earlier one to stand in for it. */
static int by_urgency(const void *left, const void *right)
{
    const struct watched_thread *a = *(struct watched_thread *const *)left;
    const struct watched_thread *b = *(struct watched_thread *const *)right;

    return (int)b->stage - (int)a->stage ?: a->has_shown_sleep - b->has_shown_sleep ?: (a->read_ns > b->read_ns) - (a->read_ns < b->read_ns);
}

static void add_if_asleep(G_GNUC_UNUSED void *tid, void *data, void *watch_data)
{
    struct watched_thread *thread = data;
    struct sleep_watch *watch = watch_data;

    if (!watch->sees_all_cpus && thread->stage == NOT_ASLEEP && thread->preemptions &&
        !thread->running_since_ns &&
        MAX(thread->preempted_ns, thread->read_ns) + USUAL_ABSENCE_NS < monotonic_ns())
        thread->stage = SLEEP_UNREAD;
    if (thread->stage != NOT_ASLEEP)
        g_ptr_array_add(watch->due, thread);
}

void sleep_watch_look(struct sleep_watch *watch, uint64_t known_ns, GArray *records)
{
    GPtrArray *due = watch->due;
    uint64_t end_ns = monotonic_ns() + LONGEST_LOOK_NS;

    g_ptr_array_set_size(due, 0);
    g_hash_table_foreach(watch->threads, add_if_asleep, watch);
    if (due->len > SLEEPERS_PER_LOOK) {
        g_ptr_array_sort(due, by_urgency);
        if (((struct watched_thread *)due->pdata[SLEEPERS_PER_LOOK])->stage == SLEEP_UNREAD)
            earn_attention(watch, monotonic_ns(), LONGEST_ATTENTION_NS);
    }
    for (guint i = 0; i < MIN(due->len, SLEEPERS_PER_LOOK) && monotonic_ns() < end_ns; i++)
        look_at(watch, due->pdata[i], records);
    look_at_silent_threads(watch, known_ns, end_ns, records);
}

/* Serial code makes most calls, so the main thread has every other turn. */
static struct watched_thread *next_awaited(struct sleep_watch *watch, uint64_t now_ns)
{
    struct watched_thread *next = NULL;
    struct watched_thread *thread;
    GHashTableIter each;

    g_hash_table_iter_init(&each, watch->threads);
    while (g_hash_table_iter_next(&each, NULL, (void **)&thread)) {
        if (thread->stage != NOT_ASLEEP || thread->timer_cpu == NO_CPU ||
            thread->gap_ns + PROBING_LASTS_NS < now_ns)
            continue;
        if (thread->tid == thread->pid && !watch->awaited_main_thread)
            return thread;
        if (!next || thread->awaited_ns < next->awaited_ns)
            next = thread;
    }
    return next;
}

uint64_t sleep_watch_rest_ns(struct sleep_watch *watch, uint64_t now_ns, uint64_t most_ns)
{
    struct watched_thread *thread = next_awaited(watch, now_ns);

    if (!thread)
        return 0;
    thread->awaited_ns = now_ns;
    watch->awaited_main_thread = thread->tid == thread->pid;

    uint64_t since_ns = cpu_time_ns(thread, now_ns) - thread->timer_at_ns;
    uint64_t beyond_ns = (since_ns + most_ns) % watch->period_ns;
    return beyond_ns < most_ns ? most_ns - beyond_ns + USUAL_PROBE_NS : 0;
}

bool sleep_watch_is_attentive(const struct sleep_watch *watch, uint64_t now_ns)
{
    return now_ns < watch->attentive_until_ns;
}

bool sleep_watch_was_refused(const struct sleep_watch *watch)
{
    return watch->was_refused;
}
