/*
 * perf says when a thread sleeps, but not where. /proc says that, and does not stop the thread, but
 * only while the sleep lasts.
 */
#pragma once

#include "sampler/perf/drain/looks.h"
#include "sampler/perf/records.h"

struct sleep_watch;

/* sees_all_cpus: else a thread can fall asleep on a CPU that does not report it. */
struct sleep_watch *sleep_watch_new(struct looks *looks, bool sees_all_cpus);
void sleep_watch_free(struct sleep_watch *watch);

/* Give it every record, in order. */
void sleep_watch_hear(struct sleep_watch *watch, const struct task_record *record);

/* Looks at some sleepers, first those whose stacks it has not read, and appends what is new. */
void sleep_watch_look(struct sleep_watch *watch, GArray *records);

/* Whether the kernel has refused to show a sleeper. */
bool sleep_watch_was_refused(const struct sleep_watch *watch);
