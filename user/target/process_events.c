#include "target/process_events.h"

#include <errno.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "target/perf.h"

#define DATA_BYTES (256 * 1024UL)

struct perf_ring {
    int fd;
    struct perf_event_mmap_page *control; /* NULL while the CPU is offline */
};

struct process_events {
    int epoll_fd;
    unsigned cpu_count;
    struct perf_ring *rings;
    GArray *unhandled; /* struct process_event */
    struct perf_spare spare;
};

/* Every record ends with its time. */
union perf_record {
    struct perf_event_header header;
    struct {
        struct perf_event_header header;
        uint32_t pid, parent, tid, parent_tid;
    } fork;
    struct {
        struct perf_event_header header;
        uint32_t pid, tid;
    } comm;
    struct {
        struct perf_event_header header;
        uint32_t pid, tid;
        uint64_t start, length, offset;
        uint32_t major, minor;
        uint64_t inode, generation;
        uint32_t protection, flags;
        char path[PATH_MAX + 2 * sizeof(uint64_t)];
    } mmap;
};

static size_t ring_size(void)
{
    return getpagesize() + DATA_BYTES;
}

static bool fail_to_open(unsigned cpu, GError **error)
{
    return fail(error,
                "cannot open a perf event on CPU %u: %s\n`ompbpf doctor` checks this machine", cpu,
                g_strerror(errno));
}

static bool open_ring(struct process_events *events, unsigned cpu, GError **error)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = PERF_SAMPLE_TIME,
        .sample_id_all = true,
        .mmap = true,
        .mmap2 = true,
        .comm = true,
        .comm_exec = true,
        .task = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
        .watermark = true,
        .wakeup_watermark = 1,
    };
    struct perf_ring ring = {.fd = perf_open_on_cpu(attributes, cpu)};

    if (ring.fd < 0)
        return errno == ENODEV || fail_to_open(cpu, error);
    ring.control = mmap(NULL, ring_size(), PROT_READ | PROT_WRITE, MAP_SHARED, ring.fd, 0);
    if (ring.control == MAP_FAILED) {
        fail_to_open(cpu, error);
        close(ring.fd);
        return false;
    }
    events->rings[cpu] = ring;
    return !epoll_ctl(events->epoll_fd, EPOLL_CTL_ADD, ring.fd,
                      &(struct epoll_event){.events = EPOLLIN}) ||
           fail_to_open(cpu, error);
}

static void close_ring(struct perf_ring *ring)
{
    if (!ring->control)
        return;
    munmap(g_steal_pointer(&ring->control), ring_size());
    close(ring->fd);
}

static void clear_event(void *event)
{
    g_free(((struct process_event *)event)->path);
}

struct process_events *process_events_open(unsigned cpu_count, GError **error)
{
    struct process_events *events = g_new0(struct process_events, 1);

    events->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    events->cpu_count = cpu_count;
    events->rings = g_new0(struct perf_ring, cpu_count);
    events->unhandled = g_array_new(FALSE, FALSE, sizeof(struct process_event));
    g_array_set_clear_func(events->unhandled, clear_event);
    for (unsigned cpu = 0; cpu < cpu_count; cpu++) {
        if (!open_ring(events, cpu, error)) {
            process_events_free(events);
            return NULL;
        }
    }
    return events;
}

void process_events_free(struct process_events *events)
{
    if (!events)
        return;
    for (unsigned cpu = 0; cpu < events->cpu_count; cpu++)
        close_ring(&events->rings[cpu]);
    close(events->epoll_fd);
    g_free(events->rings);
    g_array_unref(events->unhandled);
    g_free(events);
}

int process_events_fd(const struct process_events *events)
{
    return events->epoll_fd;
}

bool process_event_decode(const struct perf_event_header *header, struct process_event *event)
{
    const union perf_record *record = (const void *)header;

    event->time_ns = ((const uint64_t *)((const char *)header + header->size))[-1];
    switch (record->header.type) {
    case PERF_RECORD_FORK:
        event->type = PROCESS_FORKED;
        event->pid = (pid_t)record->fork.pid;
        event->parent = (pid_t)record->fork.parent;
        return record->fork.pid == record->fork.tid;
    case PERF_RECORD_COMM:
        event->type = PROCESS_EXECUTED;
        event->pid = (pid_t)record->comm.pid;
        return record->header.misc & PERF_RECORD_MISC_COMM_EXEC;
    case PERF_RECORD_MMAP2:
        event->type = PROCESS_MAPPED;
        event->pid = (pid_t)record->mmap.pid;
        event->tid = (pid_t)record->mmap.tid;
        event->start = record->mmap.start;
        event->end = record->mmap.start + record->mmap.length;
        event->offset = record->mmap.offset;
        event->inode = record->mmap.inode;
        event->path = g_strdup(record->mmap.path);
        return true;
    default:
        event->type = PROCESS_EVENTS_LOST;
        return record->header.type == PERF_RECORD_LOST;
    }
}

static void read_ring(struct process_events *events, const struct perf_ring *ring)
{
    if (!ring->control)
        return;

    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    for (uint64_t at = ring->control->data_tail; at < head;) {
        const struct perf_event_header *header = perf_record_at(ring->control, at, &events->spare);
        struct process_event event = {0};

        if (process_event_decode(header, &event))
            g_array_append_val(events->unhandled, event);
        at += header->size;
    }
    __atomic_store_n(&ring->control->data_tail, head, __ATOMIC_RELEASE);
}

bool process_events_watch_cpu(struct process_events *events, unsigned cpu, GError **error)
{
    read_ring(events, &events->rings[cpu]);
    close_ring(&events->rings[cpu]);

    bool is_open = open_ring(events, cpu, error);
    struct process_event gap = {.type = PROCESS_EVENTS_LOST, .time_ns = monotonic_ns()};
    g_array_append_val(events->unhandled, gap);
    return is_open;
}

static int by_time(const void *left, const void *right)
{
    uint64_t left_ns = ((const struct process_event *)left)->time_ns;
    uint64_t right_ns = ((const struct process_event *)right)->time_ns;

    return (left_ns > right_ns) - (left_ns < right_ns);
}

void process_events_read(struct process_events *events, process_event_handler *handle, void *data)
{
    GArray *unhandled = events->unhandled;

    /* A later event waits for the next pass: the fork that it follows may be in a ring just read.
     */
    do {
        uint64_t now = monotonic_ns();
        guint count = 0;

        for (unsigned cpu = 0; cpu < events->cpu_count; cpu++)
            read_ring(events, &events->rings[cpu]);
        g_array_sort(unhandled, by_time);
        while (count < unhandled->len &&
               g_array_index(unhandled, struct process_event, count).time_ns <= now)
            handle(data, &g_array_index(unhandled, struct process_event, count++));
        g_array_remove_range(unhandled, 0, count);
    } while (unhandled->len > 0);
}

static char *next_field(char *text)
{
    text += strcspn(text, " ");
    return text + strspn(text, " ");
}

/* perf's paths start at the process's root, and those of /proc at its reader's. */
static char *inside_root(char *path, const char *root)
{
    return root && g_str_has_prefix(path, root) && path[strlen(root)] == '/' ? path + strlen(root)
                                                                             : path;
}

void process_events_from_maps(pid_t pid, pid_t tid, uint64_t time_ns, process_event_handler *handle,
                              void *data)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", tid);
    g_autofree char *root_link = g_strdup_printf("/proc/%d/root", tid);
    g_autofree char *root = g_file_read_link(root_link, NULL);
    FILE *maps = fopen(path, "re");
    g_autofree char *line = NULL;
    size_t capacity = 0;

    if (!maps)
        return;
    while (getline(&line, &capacity, maps) > 0) {
        struct process_event event = {PROCESS_MAPPED, time_ns, .pid = pid, .tid = tid};
        char *permissions = next_field(line);
        char *offset = next_field(permissions);
        char *inode = next_field(next_field(offset));
        char *dash;

        if (offset - permissions < 4 || (permissions[2] != 'x' && permissions[3] != 's'))
            continue;
        event.start = g_ascii_strtoull(line, &dash, 16);
        event.end = g_ascii_strtoull(dash + 1, NULL, 16);
        event.offset = g_ascii_strtoull(offset, NULL, 16);
        event.inode = g_ascii_strtoull(inode, NULL, 10);
        event.path = inside_root(g_strdelimit(next_field(inode), "\n", '\0'), root);
        if (permissions[2] == 'x' || g_str_has_prefix(event.path, "/memfd:") ||
            g_str_has_prefix(event.path, "/SYSV"))
            handle(data, &event);
    }
    fclose(maps);
}
