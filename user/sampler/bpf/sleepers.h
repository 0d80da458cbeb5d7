/* Threads that are off their CPUs. They send nothing until they return, so the collector looks. */
#pragma once

#include "sampler/bpf/programs.h"
#include "sampler/ticks.h"

/*
 * Finishes the stacks of those who were asleep at the attach, or stopped in code with no rows, and
 * have been so since before `tick`.
 */
void sleepers_finish_stacks(struct programs *programs, struct stacks *stacks,
                            struct thread_list threads, uint64_t tick);

/* Adds each one's ticks up to this one. */
void sleepers_add_ticks(struct images *images, struct ticks *ticks, struct thread_list threads,
                        uint64_t tick);
