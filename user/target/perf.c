#include "target/perf.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int perf_open_on_thread(struct perf_event_attr attributes, pid_t tid, int cpu)
{
    attributes.size = sizeof(attributes);
    return (int)syscall(SYS_perf_event_open, &attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

int perf_open_on_cpu(struct perf_event_attr attributes, unsigned cpu)
{
    return perf_open_on_thread(attributes, -1, (int)cpu);
}

int perf_open_with_program(struct perf_event_attr attributes, unsigned cpu, int program_fd)
{
    int fd = perf_open_on_cpu(attributes, cpu);

    if (fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_BPF, program_fd)) {
        int cause = errno;

        close(fd);
        errno = cause;
        return -1;
    }
    return fd;
}

const struct perf_event_header *perf_record_at(const struct perf_event_mmap_page *control,
                                               uint64_t position, struct perf_spare *spare)
{
    const char *data = (const char *)control + control->data_offset;
    size_t at = position % control->data_size;
    size_t before_end = control->data_size - at;
    const struct perf_event_header *header = (const void *)(data + at);

    if (header->size <= before_end)
        return header;
    memcpy(spare, header, before_end);
    memcpy((char *)spare + before_end, data, header->size - before_end);
    return (const void *)spare;
}
