/* Opening perf events. */
#pragma once

#include <linux/perf_event.h>

/* An event for everything that runs on one CPU. Returns -1 and sets errno on failure. */
int perf_open_on_cpu(struct perf_event_attr attributes, unsigned cpu);

/* The same, running a BPF program for each sample. */
int perf_open_with_program(struct perf_event_attr attributes, unsigned cpu, int program_fd);
