/*
 * perf says when a thread sleeps, but not where. /proc says that, and does not stop the thread, but
 * only while the sleep lasts. A thread that stays long in the kernel is read in the same rounds.
 */
#pragma once

#include "sampler/perf/records.h"

struct sleep_watch;

/* sees_all_cpus: else a thread can fall asleep on a CPU that does not report it. */
struct sleep_watch *sleep_watch_new(uint64_t period_ns, GHashTable *stack_tops, bool sees_all_cpus);
void sleep_watch_free(struct sleep_watch *watch);

/* Give it every record, in order. */
void sleep_watch_hear(struct sleep_watch *watch, const struct task_record *record);

/*
 * Looks at some sleepers, first those whose stacks it has not read, and appends what is new. It has
 * heard all records up to known_ns.
 */
void sleep_watch_look(struct sleep_watch *watch, uint64_t known_ns, GArray *records);

/* A rest of about most_ns or less that ends just after some thread's timer; or 0 if none need to.
 */
uint64_t sleep_watch_rest_ns(struct sleep_watch *watch, uint64_t now_ns, uint64_t most_ns);

/* Whether threads have lately slept or been silent for long enough to look at every tick. */
bool sleep_watch_is_attentive(const struct sleep_watch *watch, uint64_t now_ns);

/* Whether the kernel has refused to show a sleeper. */
bool sleep_watch_was_refused(const struct sleep_watch *watch);
