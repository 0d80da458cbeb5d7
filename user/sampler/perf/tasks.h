/* The followed threads: who they are, and which program each runs. */
#pragma once

#include "base/cpu_mask.h"
#include "sampler/perf/drain/drain.h"
#include "sampler/perf/history.h"

struct tasks;

/* Borrows all of these. A thread is seen only on watched_cpus. */
struct tasks *tasks_new(struct images *images, struct stacks *stacks, uint64_t period_ns,
                        const struct cpu_mask *watched_cpus);
void tasks_free(struct tasks *tasks);

/* Follows a process as images_attach() does. Its threads then come as births with no creator. */
struct image *tasks_attach(struct tasks *tasks, pid_t pid, bool from_exec);

/* Give it every record, in order. */
void tasks_hear(struct tasks *tasks, struct drain *drain, const struct task_record *record);

/* Claims all threads' ticks up to the last, given that every record up to known_ns was heard. */
void tasks_claim(struct tasks *tasks, struct ticks *ticks, uint64_t known_ns, uint64_t last_tick);

bool tasks_has(const struct tasks *tasks, pid_t tid);
bool tasks_any_alive(const struct tasks *tasks);

/* Thread-ticks that were lost to full buffers, and those on CPUs that are not watched. */
uint64_t tasks_dropped_ticks(const struct tasks *tasks);
uint64_t tasks_unwatched_ticks(const struct tasks *tasks);

/* The time of the latest stack that went beyond its copy. */
uint64_t tasks_last_deep_stack_ns(const struct tasks *tasks);
