/*
 * One thread's Python frames, as far as they can be known. They are read up to a tick before and
 * after a sample, so the sample gets only the frames that last through many readings.
 */
#pragma once

#include "sampler/perf/records.h"
#include "sampler/stacks.h"

struct python_trail;

struct python_trail *python_trail_new(void);
void python_trail_free(struct python_trail *trail);

void python_trail_add(struct python_trail *trail, struct stacks *stacks, struct image *image,
                      const struct task_record *record);

/* These return the id of a Python stack, or 0. */
uint64_t python_trail_at(const struct python_trail *trail, uint64_t time_ns);
/* For a thread that had no CPU between these times. */
uint64_t python_trail_during(const struct python_trail *trail, uint64_t from_ns, uint64_t until_ns);

/* When the frames of python_trail_at() were first read. */
uint64_t python_trail_since(const struct python_trail *trail, uint64_t time_ns);

void python_trail_forget_before(struct python_trail *trail, uint64_t time_ns);
