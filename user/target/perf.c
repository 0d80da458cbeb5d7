#include "target/perf.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int perf_open_on_cpu(struct perf_event_attr attributes, unsigned cpu)
{
    attributes.size = sizeof(attributes);
    return (int)syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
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
