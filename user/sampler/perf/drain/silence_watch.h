/*
 * A thread gives no samples while it is in the kernel, or if it yields its CPU whenever it gets it.
 * /proc says only that it runs. But its stack stands still, and can be read.
 */
#pragma once

#include "sampler/perf/drain/looks.h"
#include "sampler/perf/records.h"

struct silence_watch;

struct silence_watch *silence_watch_new(struct looks *looks);
void silence_watch_free(struct silence_watch *watch);

/* Give it every record, in order. */
void silence_watch_hear(struct silence_watch *watch, const struct task_record *record);

/* Appends copies of the stacks of some silent threads. */
void silence_watch_look(struct silence_watch *watch, GArray *records);

/* A rest of up to about most_ns that ends just after some thread's timer; or 0 if none has gaps. */
uint64_t silence_watch_rest_ns(struct silence_watch *watch, uint64_t now_ns, uint64_t most_ns);
