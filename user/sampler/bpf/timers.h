/* One timer on each CPU that the target uses, all in phase on the grid of ticks. */
#pragma once

#include "sampler/bpf/programs.h"

struct timers;

struct timers *timers_new(struct programs *programs, uint64_t period_ns);
void timers_free(struct timers *timers);

/* Tells when a tick's interrupt arrived. */
void timers_observe(struct timers *timers, unsigned cpu, uint64_t time_ns);

/* Starts the timers of the CPUs that are wanted, and restarts those that have left the grid. */
bool timers_maintain(struct timers *timers, GError **error);

/* The next timers_maintain() starts it anew, if the CPU is wanted and online. */
void timers_stop(struct timers *timers, unsigned cpu);

/* The mean distance so far between the earliest and the latest timer. */
uint64_t timers_skew_ns(const struct timers *timers);
