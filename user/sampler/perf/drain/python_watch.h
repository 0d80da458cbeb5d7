/* perf copies only the native stack, so the threads that run Python have theirs read at each tick.
 */
#pragma once

#include "sampler/perf/records.h"
#include "target/python/python_walk.h"

struct python_watch;

struct python_watch *python_watch_new(void);
void python_watch_free(struct python_watch *watch);

void python_watch_add(struct python_watch *watch, pid_t pid, const struct python_thread *thread);

/* Give it every record, in order. */
void python_watch_hear(struct python_watch *watch, const struct task_record *record);

/* Appends a record for each thread that may have moved. Returns whether there was one. */
bool python_watch_look(struct python_watch *watch, GArray *records);
