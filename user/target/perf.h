/* Opening perf events, and reading their buffers. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/types.h>

/* An event for everything that runs on one CPU. Returns -1 and sets errno on failure. */
int perf_open_on_cpu(struct perf_event_attr attributes, unsigned cpu);

/* The same, running a BPF program for each sample. */
int perf_open_with_program(struct perf_event_attr attributes, unsigned cpu, int program_fd);

/* An event for one thread, or the caller for 0, while it is on a CPU, or on any for -1. */
int perf_open_on_thread(struct perf_event_attr attributes, pid_t tid, int cpu);

/* Room for any record. */
struct perf_spare {
    uint64_t words[(UINT16_MAX + 1) / sizeof(uint64_t)];
};

/* A record of a mapped buffer. One that wraps around the end is put together in spare. */
const struct perf_event_header *perf_record_at(const struct perf_event_mmap_page *control,
                                               uint64_t position, struct perf_spare *spare);
