#include "sampler/perf/sleep_watch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "arch_perf.h"
#include "base/clock.h"

/* Reading one takes about 5 µs, so a look stays a small part of a tick. */
#define SLEEPERS_PER_LOOK 16
#define COPY_BYTES (16 << 10)
/* The call's number and six arguments, the stack pointer, and the place in the code. */
#define MOST_FIELDS 9

struct watched_thread {
    pid_t pid;
    pid_t tid;
    int fd; /* its file `syscall`, or -1 */
    bool is_unread;
    uint64_t read_ns;
};

struct sleep_watch {
    GHashTable *threads; /* by tid */
    GPtrArray *due;
    uint64_t last_needed_ns;
    bool was_refused;
};

static void free_thread(void *data)
{
    struct watched_thread *thread = data;

    if (thread->fd >= 0)
        close(thread->fd);
    g_free(thread);
}

struct sleep_watch *sleep_watch_new(void)
{
    struct sleep_watch *watch = g_new0(struct sleep_watch, 1);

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
    ((struct watched_thread *)thread)->is_unread = true;
}

void sleep_watch_hear(struct sleep_watch *watch, const struct task_record *record)
{
    switch (record->news) {
    case TASK_FELL_ASLEEP:
        thread_of(watch, record)->is_unread = true;
        watch->last_needed_ns = record->time_ns;
        break;
    case TASK_BORN:
        /* One that was there before the attach may be asleep. */
        thread_of(watch, record)->is_unread = !record->change->creator;
        break;
    case TASK_GOT_CPU:
        thread_of(watch, record)->is_unread = false;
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

static size_t read_memory(pid_t tid, uint64_t address, void *to, size_t size)
{
    ssize_t got = process_vm_readv(tid, &(struct iovec){to, size}, 1,
                                   &(struct iovec){GSIZE_TO_POINTER(address), size}, 1, 0);

    return MAX(got, 0);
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

static struct stack_copy *copy_sleeper(pid_t tid, const uint64_t *fields, int count)
{
    struct stack_copy *copy = g_malloc(sizeof(*copy) + COPY_BYTES);
    struct mutex_head head;

    *copy = (struct stack_copy){registers_of_sleeper(fields[count - 1], fields[count - 2]),
                                .system_call = (int32_t)fields[0]};
    if (count == MOST_FIELDS)
        memcpy(copy->arguments, fields + 1, sizeof(copy->arguments));
    copy->size = read_memory(tid, fields[count - 2], copy->bytes, COPY_BYTES);
    if (copy->system_call == SYS_futex &&
        read_memory(tid, copy->arguments[0], &head, sizeof(head)) == sizeof(head) && head.lock)
        copy->futex_owner = head.owner;
    return g_realloc(copy, sizeof(*copy) + copy->size);
}

static void look_at(struct sleep_watch *watch, struct watched_thread *thread, GArray *records)
{
    uint64_t fields[MOST_FIELDS];
    struct task_record record = {.pid = thread->pid, .tid = thread->tid, .news = TASK_EXITED};

    thread->read_ns = monotonic_ns();
    thread->is_unread = false;

    int count = read_fields(thread, fields);
    if (count < 0 && errno != ENOENT && errno != ESRCH) {
        watch->was_refused |= errno == EPERM && getpgid(thread->tid) >= 0;
        return;
    }
    if (count >= 0 && (count < 3 || !fields[count - 1]))
        return;
    if (count > 0) {
        record.news = TASK_FOUND_ASLEEP;
        record.copy = copy_sleeper(thread->tid, fields, count);
        record.copy->began_ns = thread->read_ns;
    }
    record.time_ns = monotonic_ns();
    g_array_append_val(records, record);
}

static int by_last_reading(const void *left, const void *right)
{
    uint64_t left_ns = (*(struct watched_thread *const *)left)->read_ns;
    uint64_t right_ns = (*(struct watched_thread *const *)right)->read_ns;

    return (left_ns > right_ns) - (left_ns < right_ns);
}

static void add_if_unread(G_GNUC_UNUSED void *tid, void *thread, void *due)
{
    if (((struct watched_thread *)thread)->is_unread)
        g_ptr_array_add(due, thread);
}

void sleep_watch_look(struct sleep_watch *watch, GArray *records)
{
    GPtrArray *due = watch->due;

    g_ptr_array_set_size(due, 0);
    g_hash_table_foreach(watch->threads, add_if_unread, due);
    if (due->len > SLEEPERS_PER_LOOK) {
        g_ptr_array_sort(due, by_last_reading);
        watch->last_needed_ns = monotonic_ns();
    }
    for (guint i = 0; i < MIN(due->len, SLEEPERS_PER_LOOK); i++)
        look_at(watch, due->pdata[i], records);
}

uint64_t sleep_watch_last_needed_ns(const struct sleep_watch *watch)
{
    return watch->last_needed_ns;
}

bool sleep_watch_was_refused(const struct sleep_watch *watch)
{
    return watch->was_refused;
}
