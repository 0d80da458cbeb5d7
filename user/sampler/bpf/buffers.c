/*
 * The first look-up in a large file can keep the collector busy for longer than the buffers last,
 * above all while BPF sends copies of stacks. So a second thread moves the records to a backlog.
 * BPF wakes it, as it does the collector, each time that another quarter of a buffer has filled.
 */
#include "sampler/bpf/buffers.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <glib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/side_thread.h"
#include "base/time_units.h"

#define KIB 1024
#define FEW_CPUS 4
#define MANY_CPUS 32
#define MAX_BACKLOG_BYTES (128UL * KIB * KIB)

struct buffers {
    record_handler *handle;
    void *data;
    GArray *map_fds;
    int wake_ups_fd; /* the rescuer's */
    int closing_fd;
    pthread_t rescuer;
    bool has_rescuer;

    GMutex lock; /* of the rest */
    struct ring_buffer *rings;
    GQueue backlog; /* GBytes */
    size_t backlog_bytes;
    bool is_watched;
    bool is_rescuing;
};

/* Room for a second or more of samples, and for several copies of a large stack. */
uint32_t buffers_size(uint64_t period_ns, unsigned cpu_count)
{
    uint32_t bytes = (cpu_count > MANY_CPUS ? 512 : cpu_count > FEW_CPUS ? 1024 : 2048) * KIB;

    return period_ns < 500 * NS_PER_US ? 2 * bytes : bytes;
}

static int on_record(void *data, void *record, size_t size)
{
    struct buffers *buffers = data;

    if (!buffers->is_rescuing) {
        buffers->handle(buffers->data, record);
        return 0;
    }
    g_queue_push_tail(&buffers->backlog, g_bytes_new(record, size));
    buffers->backlog_bytes += size;
    return buffers->backlog_bytes < MAX_BACKLOG_BYTES ? 0 : -ENOBUFS;
}

static void rescue(struct buffers *buffers)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&buffers->lock);

    buffers->is_rescuing = true;
    if (!buffers->is_watched && buffers->backlog_bytes < MAX_BACKLOG_BYTES)
        ring_buffer__consume(buffers->rings);
    buffers->is_rescuing = false;
}

static void *rescue_until_closed(void *data)
{
    struct buffers *buffers = data;
    struct epoll_event event;

    while (epoll_wait(buffers->wake_ups_fd, &event, 1, -1) < 0 ||
           event.data.fd != buffers->closing_fd)
        rescue(buffers);
    return NULL;
}

/* Once for each wake-up, and not for as long as there is something to read. */
static bool wake_rescuer_for(const struct buffers *buffers, int fd)
{
    struct epoll_event event = {EPOLLIN | EPOLLET, .data.fd = fd};

    return epoll_ctl(buffers->wake_ups_fd, EPOLL_CTL_ADD, fd, &event) == 0;
}

static bool start_rescuer(struct buffers *buffers)
{
    if (!wake_rescuer_for(buffers, buffers->closing_fd) ||
        !wake_rescuer_for(buffers, buffers_wake_fd(buffers)))
        return false;
    errno = side_thread_start(&buffers->rescuer, rescue_until_closed, buffers);
    buffers->has_rescuer = errno == 0;
    return buffers->has_rescuer;
}

static bool add_ring(struct buffers *buffers, uint32_t size)
{
    int fd = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "ompbpf_ring", 0, 0, size, NULL);

    if (fd < 0)
        return false;
    g_array_append_val(buffers->map_fds, fd);
    if (buffers->rings)
        return ring_buffer__add(buffers->rings, fd, on_record, buffers) == 0;
    buffers->rings = ring_buffer__new(fd, on_record, buffers, NULL);
    return buffers->rings;
}

struct buffers *buffers_open(unsigned cpu_count, uint32_t size, record_handler *handle, void *data)
{
    struct buffers *buffers = g_new(struct buffers, 1);
    bool is_open = true;

    *buffers = (struct buffers){
        .handle = handle,
        .data = data,
        .map_fds = g_array_new(FALSE, FALSE, sizeof(int)),
        .wake_ups_fd = epoll_create1(EPOLL_CLOEXEC),
        .closing_fd = eventfd(0, EFD_CLOEXEC),
    };
    g_mutex_init(&buffers->lock);
    for (unsigned cpu = 0; is_open && cpu < cpu_count; cpu++)
        is_open = add_ring(buffers, size);
    if (is_open && start_rescuer(buffers))
        return buffers;

    int cause = errno;
    buffers_free(buffers);
    errno = cause;
    return NULL;
}

void buffers_free(struct buffers *buffers)
{
    if (!buffers)
        return;
    if (buffers->has_rescuer && eventfd_write(buffers->closing_fd, 1) == 0)
        pthread_join(buffers->rescuer, NULL);
    close(buffers->wake_ups_fd);
    close(buffers->closing_fd);
    ring_buffer__free(buffers->rings);
    for (guint i = 0; i < buffers->map_fds->len; i++)
        close(g_array_index(buffers->map_fds, int, i));
    g_array_unref(buffers->map_fds);
    g_queue_clear_full(&buffers->backlog, (GDestroyNotify)g_bytes_unref);
    g_mutex_clear(&buffers->lock);
    g_free(buffers);
}

const int *buffers_map_fds(const struct buffers *buffers)
{
    return (const int *)buffers->map_fds->data;
}

int buffers_wake_fd(const struct buffers *buffers)
{
    return ring_buffer__epoll_fd(buffers->rings);
}

void buffers_consume(struct buffers *buffers)
{
    g_mutex_lock(&buffers->lock);
    for (GBytes *record; (record = g_queue_pop_head(&buffers->backlog));) {
        /* A long backlog takes longer than the buffers last, so the rescue has to go on. */
        g_mutex_unlock(&buffers->lock);
        buffers->handle(buffers->data, g_bytes_get_data(record, NULL));
        g_bytes_unref(record);
        g_mutex_lock(&buffers->lock);
    }
    buffers->backlog_bytes = 0;
    ring_buffer__consume(buffers->rings);
    g_mutex_unlock(&buffers->lock);
}

bool buffers_begin_watch(struct buffers *buffers)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&buffers->lock);

    buffers->is_watched = g_queue_is_empty(&buffers->backlog);
    return buffers->is_watched;
}

void buffers_end_watch(struct buffers *buffers)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&buffers->lock);

    buffers->is_watched = false;
}
