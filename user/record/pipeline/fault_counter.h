/*
 * Tells a process's first touches of memory from faults on memory that it had before. A first touch
 * raises the peak of its resident memory, and a fault after memory was given back does not.
 */
#pragma once

#include <sys/types.h>

#include "profile/profile.h"

/* All zeros counts from the start of the process. */
struct fault_counter {
    uint64_t faults; /* as last read */
    uint64_t peak_pages;
    uint64_t resident_pages;
    uint64_t kernel_samples;
    uint64_t next_reading; /* in kernel samples */
};

/* Counts from now on. */
void fault_counter_start(struct fault_counter *counter, pid_t pid);

/* For each sample of work in the kernel. Adds to the row now and then. */
void fault_counter_add_sample(struct fault_counter *counter, struct process *row);
