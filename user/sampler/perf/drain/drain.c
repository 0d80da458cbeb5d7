#include "sampler/perf/drain/drain.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/side_thread.h"
#include "sampler/perf/drain/python_watch.h"
#include "sampler/perf/drain/silence_watch.h"
#include "sampler/perf/drain/sleep_watch.h"
#include "target/conditions/topology.h"

/* Waking takes a CPU from the target, so it happens at each tick only while threads sleep or run
 * Python. */
#define SHORTEST_REST_NS NS_PER_MS
#define LONGEST_REST_NS (10 * NS_PER_MS)
#define SHORTEST_PROBE_INTERVAL_NS (4 * NS_PER_MS)
/* The kernel can make a reader wait for a thread that is just leaving its CPU. */
#define LONGEST_LOOK_NS NS_PER_MS
/* Beyond this the buffers are left to overflow, which is counted. */
#define MAX_BACKLOG_BYTES (64 << 20)

struct drain {
    struct rings *rings;
    pthread_t thread;
    int news_fd;
    int stop_fd;

    GMutex lock; /* for the rest, and for reading the buffers */
    struct looks looks;
    struct sleep_watch *sleepers;
    struct silence_watch *silent;
    struct python_watch *python;
    GArray *recent; /* an earlier record may be in a buffer that was read just before */
    GArray *backlog;
    size_t backlog_bytes;
    uint64_t probe_ns; /* when a thread will just have had its timer */
};

static GArray *records_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct task_record));
}

static void records_free(GArray *records)
{
    for (guint i = 0; i < records->len; i++)
        task_record_clear(&g_array_index(records, struct task_record, i));
    g_array_unref(records);
}

static int by_time(const void *left, const void *right)
{
    uint64_t left_ns = ((const struct task_record *)left)->time_ns;
    uint64_t right_ns = ((const struct task_record *)right)->time_ns;

    return (left_ns > right_ns) - (left_ns < right_ns);
}

/* Returns whether there is news for drain_fd(). */
static bool gather(struct drain *drain)
{
    bool has_news = false;
    guint count = 0;

    drain->looks.known_ns = monotonic_ns();
    rings_read(drain->rings, drain->looks.stack_tops, drain->recent);
    g_array_sort(drain->recent, by_time);
    for (; count < drain->recent->len; count++) {
        const struct task_record *record = &g_array_index(drain->recent, struct task_record, count);

        if (record->time_ns > drain->looks.known_ns)
            break;
        sleep_watch_hear(drain->sleepers, record);
        silence_watch_hear(drain->silent, record);
        python_watch_hear(drain->python, record);
        drain->backlog_bytes += sizeof(*record) + (record->copy ? record->copy->size : 0);
        has_news |= record->change || record->news == TASK_EXITED;
    }
    g_array_append_vals(drain->backlog, drain->recent->data, count);
    g_array_remove_range(drain->recent, 0, count);
    return has_news;
}

static uint64_t plan_rest_ns(struct drain *drain, bool python_runs)
{
    uint64_t now_ns = monotonic_ns();
    uint64_t period_ns = drain->looks.period_ns;
    bool is_attentive = python_runs || now_ns < drain->looks.attentive_until_ns;
    /* Just after a tick, most sleepers are those that the tick has met. */
    uint64_t interval_ns = ((is_attentive ? SHORTEST_REST_NS : LONGEST_REST_NS) + period_ns - 1) /
                           period_ns * period_ns;
    uint64_t rest_ns = MIN(interval_ns - now_ns % interval_ns, LONGEST_REST_NS);

    if (now_ns >= drain->probe_ns)
        drain->probe_ns = now_ns + silence_watch_rest_ns(drain->silent, now_ns,
                                                         is_attentive ? SHORTEST_PROBE_INTERVAL_NS
                                                                      : LONGEST_REST_NS);
    if (drain->probe_ns == now_ns)
        return rest_ns;
    return is_attentive ? MIN(rest_ns, drain->probe_ns - now_ns) : drain->probe_ns - now_ns;
}

/* Returns how long to rest. */
static uint64_t make_round(struct drain *drain)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&drain->lock);

    if (drain->backlog_bytes > MAX_BACKLOG_BYTES)
        return LONGEST_REST_NS;
    if (gather(drain))
        eventfd_write(drain->news_fd, 1);
    drain->looks.end_ns = monotonic_ns() + LONGEST_LOOK_NS;
    sleep_watch_look(drain->sleepers, drain->recent);
    silence_watch_look(drain->silent, drain->recent);
    return plan_rest_ns(drain, python_watch_look(drain->python, drain->recent));
}

static void *run(void *data)
{
    struct drain *drain = data;
    struct pollfd fds[] = {{drain->stop_fd, POLLIN, 0}, {rings_fd(drain->rings), POLLIN, 0}};

    /* A probe has to be on time. */
    prctl(PR_SET_TIMERSLACK, 1);
    while (!fds[0].revents)
        ppoll(fds, G_N_ELEMENTS(fds), &(struct timespec){.tv_nsec = (long)make_round(drain)}, NULL);
    return NULL;
}

static void release(struct drain *drain)
{
    close(drain->news_fd);
    close(drain->stop_fd);
    sleep_watch_free(drain->sleepers);
    silence_watch_free(drain->silent);
    python_watch_free(drain->python);
    g_hash_table_unref(drain->looks.stack_tops);
    records_free(drain->recent);
    records_free(drain->backlog);
    g_mutex_clear(&drain->lock);
    g_free(drain);
}

struct drain *drain_start(struct rings *rings, uint64_t period_ns, GError **error)
{
    struct drain *drain = g_new(struct drain, 1);
    bool sees_all_cpus =
        cpu_mask_count(rings_cpus(rings)) == cpu_mask_count(&host_topology()->online);

    *drain = (struct drain){
        .rings = rings,
        .news_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .stop_fd = eventfd(0, EFD_CLOEXEC),
        .looks = {period_ns, .stack_tops = g_hash_table_new(NULL, NULL)},
        .sleepers = sleep_watch_new(&drain->looks, sees_all_cpus),
        .silent = silence_watch_new(&drain->looks),
        .python = python_watch_new(),
        .recent = records_new(),
        .backlog = records_new(),
    };
    g_mutex_init(&drain->lock);

    int cause = drain->stop_fd < 0 ? EMFILE : side_thread_start(&drain->thread, run, drain);
    if (!cause)
        return drain;
    fail(error, "cannot start a thread to read the samples: %s", g_strerror(cause));
    release(drain);
    return NULL;
}

void drain_free(struct drain *drain)
{
    if (!drain)
        return;
    eventfd_write(drain->stop_fd, 1);
    pthread_join(drain->thread, NULL);
    release(drain);
}

void drain_insert(struct drain *drain, const struct task_record *record)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&drain->lock);

    g_array_append_val(drain->recent, *record);
}

void drain_watch_python(struct drain *drain, pid_t pid, const struct python_thread *thread)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&drain->lock);

    python_watch_add(drain->python, pid, thread);
}

void drain_set_stack_top(struct drain *drain, pid_t tid, uint64_t top)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&drain->lock);

    if (top)
        g_hash_table_insert(drain->looks.stack_tops, GINT_TO_POINTER(tid), GSIZE_TO_POINTER(top));
    else
        g_hash_table_remove(drain->looks.stack_tops, GINT_TO_POINTER(tid));
}

int drain_fd(const struct drain *drain)
{
    return drain->news_fd;
}

GArray *drain_take(struct drain *drain, uint64_t *until_ns)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&drain->lock);
    GArray *records = drain->backlog;
    eventfd_t news;

    gather(drain);
    eventfd_read(drain->news_fd, &news);
    drain->backlog = records_new();
    drain->backlog_bytes = 0;
    *until_ns = drain->looks.known_ns;
    return records;
}

bool drain_sleepers_are_hidden(struct drain *drain)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&drain->lock);

    return sleep_watch_was_refused(drain->sleepers);
}
