/*
 * A thread that empties the buffers and looks at sleepers. A buffer lasts some 30 ms and a sleep
 * less, while the collector can be busy with one large file for a second.
 */
#pragma once

#include "sampler/perf/drain/rings.h"
#include "target/python/python_walk.h"

struct drain;

struct drain *drain_start(struct rings *rings, uint64_t period_ns, GError **error);
void drain_free(struct drain *drain);

/* Puts a record of our own into the stream, and takes what it points to. */
void drain_insert(struct drain *drain, const struct task_record *record);

/* From now on, the thread's Python frames are read at each tick. */
void drain_watch_python(struct drain *drain, pid_t pid, const struct python_thread *thread);

/* From now on, copies of the thread's stack end at this address. 0 undoes that. */
void drain_set_stack_top(struct drain *drain, pid_t tid, uint64_t top);

/* Readable when a thread was born or has ended, or code was mapped. */
int drain_fd(const struct drain *drain);

/* A new array of struct task_record: all up to *until_ns, in order. The caller clears each. */
GArray *drain_take(struct drain *drain, uint64_t *until_ns);

bool drain_sleepers_are_hidden(struct drain *drain);
