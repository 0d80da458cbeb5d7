#include "sampler/perf/drain/rings.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/rights.h"
#include "sampler/perf/drain/decoding.h"
#include "target/conditions/topology.h"
#include "target/mpi_rank.h"
#include "target/perf.h"

#define LARGEST_RING_BYTES (2UL << 20)
#define SMALLEST_RING_BYTES (32UL << 10)
/* Half of what the kernel gives a user for each CPU by default, so that a second recorder fits. */
#define FREE_BYTES_PER_CPU (256UL << 10)
/* A sample takes its whole size in the buffer, however shallow the stack. */
#define LARGEST_COPY_BYTES (16UL << 10)
#define SMALLEST_COPY_BYTES (4UL << 10)
/* A buffer should outlast a few time slices, which its reader may have to wait. */
#define RING_LASTS_NS (30 * NS_PER_MS)

struct ring {
    unsigned cpu;
    int fd;
    struct perf_event_mmap_page *control;
    uint64_t last_ns; /* of its latest record */
};

struct rings {
    uint64_t period_ns;
    size_t ring_bytes;
    struct cpu_mask cpus;
    GArray *list;   /* struct ring */
    GArray *events; /* descriptors */
    int epoll_fd;
    struct perf_spare spare;
};

static struct ring *ring_at(const struct rings *rings, guint index)
{
    return &g_array_index(rings->list, struct ring, index);
}

static struct perf_event_attr user_event(uint64_t config)
{
    return (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE,
        .config = config,
        .exclude_kernel = true,
        .exclude_hv = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
    };
}

static void close_rings(struct rings *rings)
{
    for (guint i = 0; i < rings->list->len; i++) {
        munmap(ring_at(rings, i)->control, getpagesize() + rings->ring_bytes);
        close(ring_at(rings, i)->fd);
    }
    g_array_set_size(rings->list, 0);
}

static uint32_t copy_bytes(const struct rings *rings)
{
    uint64_t bytes = rings->ring_bytes * rings->period_ns / RING_LASTS_NS;

    return CLAMP(bytes, SMALLEST_COPY_BYTES, LARGEST_COPY_BYTES) & -sizeof(uint64_t);
}

/* The reader comes by itself every so often, and each waking takes a CPU from the target. */
static uint32_t watermark(const struct rings *rings)
{
    bool is_roomy = copy_bytes(rings) > SMALLEST_COPY_BYTES;

    return rings->ring_bytes / (is_roomy ? 2 : 4);
}

/* A buffer belongs to an event of our own, so that it outlives any thread of the target. */
static bool open_ring(struct rings *rings, unsigned cpu)
{
    struct perf_event_attr owner = user_event(PERF_COUNT_SW_DUMMY);

    owner.disabled = owner.watermark = true;
    owner.wakeup_watermark = watermark(rings);

    struct ring ring = {cpu, perf_open_on_thread(owner, 0, (int)cpu), .last_ns = monotonic_ns()};
    if (ring.fd < 0)
        return false;
    ring.control = mmap(NULL, getpagesize() + rings->ring_bytes, PROT_READ | PROT_WRITE, MAP_SHARED,
                        ring.fd, 0);
    if (ring.control == MAP_FAILED) {
        close(ring.fd);
        return false;
    }
    g_array_append_val(rings->list, ring);
    return !epoll_ctl(rings->epoll_fd, EPOLL_CTL_ADD, ring.fd,
                      &(struct epoll_event){.events = EPOLLIN});
}

static bool open_rings(struct rings *rings)
{
    for (unsigned cpu = 0; cpu < CPU_MASK_CAPACITY; cpu++) {
        if (cpu_mask_has(&rings->cpus, cpu) && !open_ring(rings, cpu))
            return false;
    }
    return true;
}

/* The ranks of a node share their user's allowance, so each keeps to its own CPUs and its part. */
static void plan(struct rings *rings)
{
    unsigned recorders = mpi_ranks_on_node(environ);
    unsigned online = cpu_mask_count(&host_topology()->online);
    struct rlimit lockable = {0};

    if (recorders < 2 || !cpu_mask_of_thread(&rings->cpus, 0))
        rings->cpus = host_topology()->online;
    getrlimit(RLIMIT_MEMLOCK, &lockable);

    uint64_t bytes = MAX(FREE_BYTES_PER_CPU * online / MAX(recorders, 1), lockable.rlim_cur / 2);
    bytes = MIN(bytes, LARGEST_RING_BYTES * online / MAX(recorders, 1));
    rings->ring_bytes = LARGEST_RING_BYTES;
    while (rings->ring_bytes > SMALLEST_RING_BYTES &&
           (rings->ring_bytes * cpu_mask_count(&rings->cpus) > bytes ||
            rings->ring_bytes * rings->period_ns > 8 * LARGEST_COPY_BYTES * RING_LASTS_NS))
        rings->ring_bytes /= 2;
}

struct rings *rings_open(uint64_t period_ns, GError **error)
{
    struct rings *rings = g_new0(struct rings, 1);

    rings->period_ns = period_ns;
    rings->list = g_array_new(FALSE, FALSE, sizeof(struct ring));
    rings->events = g_array_new(FALSE, FALSE, sizeof(int));
    rings->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    for (plan(rings); !open_rings(rings); rings->ring_bytes /= 2) {
        int cause = errno;

        close_rings(rings);
        if (cause == EPERM && rings->ring_bytes > SMALLEST_RING_BYTES)
            continue;
        if (cause == EPERM)
            fail(error,
                 "your other recordings have used up the memory that you may lock for samples\n"
                 "bind a job's ranks to their CPUs, raise `ulimit -l`, or run: %s",
                 sudo_command_line());
        else
            fail(error, "cannot open a buffer for samples: %s", g_strerror(cause));
        rings_free(rings);
        return NULL;
    }
    return rings;
}

void rings_free(struct rings *rings)
{
    if (!rings)
        return;
    for (guint i = 0; i < rings->events->len; i++)
        close(g_array_index(rings->events, int, i));
    close_rings(rings);
    close(rings->epoll_fd);
    g_array_unref(rings->list);
    g_array_unref(rings->events);
    g_free(rings);
}

static struct perf_event_attr sampling_event(const struct rings *rings, uint64_t config,
                                             bool from_exec)
{
    struct perf_event_attr event = user_event(config);

    event.inherit = event.sample_id_all = true;
    event.disabled = event.enable_on_exec = from_exec;
    decoding_choose_fields(&event, copy_bytes(rings));
    return event;
}

static bool add_event(struct rings *rings, struct perf_event_attr event, pid_t tid,
                      const struct ring *ring)
{
    int fd = perf_open_on_thread(event, tid, (int)ring->cpu);

    if (fd < 0)
        return false;
    g_array_append_val(rings->events, fd);
    return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) == 0;
}

bool rings_follow(struct rings *rings, pid_t tid, bool from_exec)
{
    struct perf_event_attr timer = sampling_event(rings, PERF_COUNT_SW_CPU_CLOCK, from_exec);
    struct perf_event_attr faults = sampling_event(rings, PERF_COUNT_SW_PAGE_FAULTS, from_exec);

    timer.sample_period = rings->period_ns;
    timer.context_switch = timer.task = timer.comm = timer.comm_exec = true;
    timer.mmap = timer.mmap2 = true;
    /* The timer is blind in the kernel. These say where the time for faults goes. */
    faults.freq = true;
    faults.sample_freq = MAX(NS_PER_SECOND / rings->period_ns / 2, 1);
    for (guint i = 0; i < rings->list->len; i++) {
        if (!add_event(rings, timer, tid, ring_at(rings, i)) ||
            !add_event(rings, faults, tid, ring_at(rings, i)))
            return false;
    }
    return true;
}

int rings_fd(const struct rings *rings)
{
    return rings->epoll_fd;
}

const struct cpu_mask *rings_cpus(const struct rings *rings)
{
    return &rings->cpus;
}

static void add_gap(GArray *records, uint64_t from_ns)
{
    struct task_record gap = {from_ns, .news = TASKS_UNSEEN,
                              .change = g_new0(struct task_change, 1)};

    gap.change->unseen_until_ns = monotonic_ns();
    g_array_append_val(records, gap);
}

/* The kernel reports a loss only once it has room again, so a full buffer is taken as one. */
static void read_ring(struct rings *rings, struct ring *ring, GHashTable *stack_tops,
                      GArray *records)
{
    struct perf_event_mmap_page *control = ring->control;
    uint64_t full = control->data_tail + rings->ring_bytes - copy_bytes(rings) - SAMPLE_HEAD_BYTES;
    uint64_t at = control->data_tail;
    uint64_t full_ns = 0;

    while (at < __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE)) {
        const struct perf_event_header *header = perf_record_at(control, at, &rings->spare);
        struct task_record record = {.cpu = ring->cpu};

        if (decode_record(header, stack_tops, &record)) {
            g_array_append_val(records, record);
            ring->last_ns = record.time_ns;
        }
        at += header->size;
        if (at > full && !full_ns)
            full_ns = ring->last_ns;
    }
    __atomic_store_n(&control->data_tail, at, __ATOMIC_RELEASE);
    if (full_ns)
        add_gap(records, full_ns + 1);
}

void rings_read(struct rings *rings, GHashTable *stack_tops, GArray *records)
{
    for (guint i = 0; i < rings->list->len; i++)
        read_ring(rings, ring_at(rings, i), stack_tops, records);
}
