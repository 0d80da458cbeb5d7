/*
 * Where one thread was while it had a CPU. Its timer counts only that time, and so do the times
 * here. A timer that runs out in the kernel gives no sample, so the gaps are time in the kernel.
 */
#pragma once

#include "sampler/perf/sightings.h"

struct cpu_time;

struct cpu_time *cpu_time_new(uint64_t period_ns);
void cpu_time_free(struct cpu_time *time);

/* These take a reference of their own. was_switched: it has left its CPU since its last sample. */
void cpu_time_add_sample(struct cpu_time *time, uint64_t at_ns, struct sighting *sample,
                         bool was_switched);
void cpu_time_add_fault(struct cpu_time *time, uint64_t at_ns, struct sighting *fault);
void cpu_time_add_sleep(struct cpu_time *time, uint64_t at_ns, struct sighting *sleep);
void cpu_time_add_silence(struct cpu_time *time, uint64_t at_ns, struct sighting *call);
/* `call` is NULL if the thread was found in no system call. */
void cpu_time_add_probe(struct cpu_time *time, uint64_t at_ns, struct sighting *call);

/* For every sleep, whether or not it is looked at. */
void cpu_time_fall_asleep(struct cpu_time *time, uint64_t at_ns);

/* No sample has come up to this time. */
void cpu_time_advance(struct cpu_time *time, uint64_t at_ns);

/* It has come to another CPU, whose timer can hold up to a period that no sample ends. */
void cpu_time_add_timer(struct cpu_time *time);

/* Samples were lost, so the gap that ends with the next one says nothing. */
void cpu_time_interrupt(struct cpu_time *time, uint64_t at_ns);

struct cpu_moment {
    uint64_t at_ns; /* which may not go back from one call to the next */
    uint64_t woke_at_ns;
    bool is_preempted;
    uint64_t place_since_ns; /* on the clock. What was seen before then was in other code */
};

/* False if the thread has never been seen. */
bool cpu_time_observe(struct cpu_time *time, struct cpu_moment moment,
                      struct observation *observation);
