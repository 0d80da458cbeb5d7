/* The perf events that the target's threads inherit, and the buffer on each CPU that they fill. */
#pragma once

#include "base/cpu_mask.h"
#include "sampler/perf/records.h"

struct rings;

struct rings *rings_open(uint64_t period_ns, GError **error);
void rings_free(struct rings *rings);

/* Follows a thread and all that it starts from now on. Sets errno on failure. */
bool rings_follow(struct rings *rings, pid_t tid, bool from_exec);

/* Readable when a buffer is filling up. */
int rings_fd(const struct rings *rings);

/* A thread is not seen on any other CPU. */
const struct cpu_mask *rings_cpus(const struct rings *rings);

/* Empties the buffers into an array of struct task_record, which is then out of order. */
void rings_read(struct rings *rings, GHashTable *stack_tops, GArray *records);
