#include "sampler/perf/drain/sleep_watch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arch_perf.h"
#include "base/clock.h"

/* Reading one takes about 5 µs, so a look stays a small part of a tick. */
#define SLEEPERS_PER_LOOK 16
/* A thread that has been preempted for longer may have moved to another CPU. */
#define USUAL_ABSENCE_NS (10 * NS_PER_MS)
/* The call's number and six arguments, the stack pointer, and the place in the code. */
#define MOST_FIELDS 9
#define FEWEST_FIELDS 3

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
    uint64_t asleep_ns;      /* when it was last known to be */
    uint64_t fell_asleep_ns; /* or 0, once it has had a CPU again */
    uint64_t preempted_ns;   /* or 0, likewise */
};

struct sleep_watch {
    struct looks *looks;
    bool sees_all_cpus;
    GHashTable *threads; /* by tid */
    GPtrArray *due;
    bool was_refused;
};

static void free_thread(void *data)
{
    struct watched_thread *thread = data;

    if (thread->fd >= 0)
        close(thread->fd);
    g_free(thread);
}

struct sleep_watch *sleep_watch_new(struct looks *looks, bool sees_all_cpus)
{
    struct sleep_watch *watch = g_new0(struct sleep_watch, 1);

    watch->looks = looks;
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
        *thread = (struct watched_thread){record->pid, record->tid, .fd = -1};
        g_hash_table_insert(watch->threads, GINT_TO_POINTER(record->tid), thread);
    }
    return thread;
}

static void mark_unread(G_GNUC_UNUSED void *tid, void *thread, G_GNUC_UNUSED void *unused)
{
    ((struct watched_thread *)thread)->stage = SLEEP_UNREAD;
}

static void note_sleep(struct watched_thread *thread, uint64_t time_ns)
{
    thread->stage = SLEEP_UNREAD;
    thread->preempted_ns = 0;
    thread->fell_asleep_ns = thread->asleep_ns = time_ns;
}

static void note_turn(struct sleep_watch *watch, const struct task_record *record)
{
    struct watched_thread *thread = thread_of(watch, record);
    uint64_t time_ns = record->time_ns;

    if (thread->fell_asleep_ns)
        looks_attend(watch->looks, time_ns, time_ns - MIN(thread->fell_asleep_ns, time_ns));
    thread->fell_asleep_ns = thread->preempted_ns = 0;
    thread->stage = NOT_ASLEEP;
}

void sleep_watch_hear(struct sleep_watch *watch, const struct task_record *record)
{
    switch (record->news) {
    case TASK_SAMPLED:
        thread_of(watch, record)->preempted_ns = 0;
        break;
    case TASK_PREEMPTED:
        thread_of(watch, record)->preempted_ns = record->time_ns;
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

static struct stack_copy *copy_sleeper(const struct sleep_watch *watch, pid_t tid,
                                       const uint64_t *fields, int count)
{
    struct stack_copy *copy = g_malloc(sizeof(*copy) + LOOK_COPY_BYTES);
    struct mutex_head head;

    *copy = (struct stack_copy){registers_of_sleeper(fields[count - 1], fields[count - 2]),
                                .system_call = (int32_t)fields[0]};
    if (count == MOST_FIELDS)
        memcpy(copy->arguments, fields + 1, sizeof(copy->arguments));
    copy->size =
        looks_read_stack(watch->looks, tid, fields[count - 2], copy->bytes, LOOK_COPY_BYTES);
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

    if (!watch->sees_all_cpus && thread->stage == NOT_ASLEEP && thread->preempted_ns &&
        MAX(thread->preempted_ns, thread->read_ns) + USUAL_ABSENCE_NS < monotonic_ns())
        thread->stage = SLEEP_UNREAD;
    if (thread->stage != NOT_ASLEEP)
        g_ptr_array_add(watch->due, thread);
}

void sleep_watch_look(struct sleep_watch *watch, GArray *records)
{
    GPtrArray *due = watch->due;

    g_ptr_array_set_size(due, 0);
    g_hash_table_foreach(watch->threads, add_if_asleep, watch);
    if (due->len > SLEEPERS_PER_LOOK) {
        g_ptr_array_sort(due, by_urgency);
        if (((struct watched_thread *)due->pdata[SLEEPERS_PER_LOOK])->stage == SLEEP_UNREAD)
            looks_attend(watch->looks, monotonic_ns(), LONGEST_ATTENTION_NS);
    }
    for (guint i = 0; i < MIN(due->len, SLEEPERS_PER_LOOK) && monotonic_ns() < watch->looks->end_ns;
         i++)
        look_at(watch, due->pdata[i], records);
}

bool sleep_watch_was_refused(const struct sleep_watch *watch)
{
    return watch->was_refused;
}
