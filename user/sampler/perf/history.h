/*
 * One thread's life, as its ticks will need it. Records of its switches say exactly whether it ran,
 * slept or was preempted at a tick. Where it was then is taken from the nearest sighting.
 */
#pragma once

#include "sampler/perf/cpu_time.h"
#include "sampler/perf/python_trail.h"
#include "sampler/ticks.h"

enum task_state {
    TASK_UNKNOWN, /* until its next record tells */
    TASK_RUNNING,
    TASK_ASLEEP,
    TASK_WOKEN, /* and waiting for a CPU */
    TASK_QUEUED,
    TASK_UNSEEN, /* its ticks are lost */
    TASK_ENDED,
};

struct history;

struct history *history_new(uint64_t period_ns, uint64_t born_ns, enum task_state state);
void history_free(struct history *history);

/* Takes in a record of the thread. `sighting` is that of its copy, or NULL. */
void history_add(struct history *history, const struct task_record *record,
                 struct sighting *sighting);

/* Nothing is known of it between these times. */
void history_skip(struct history *history, uint64_t from_ns, uint64_t until_ns);
/* Nor of its open ticks up to this time, unless it was seen to run or sleep. */
void history_skip_absences(struct history *history, uint64_t until_ns);

/* Whether it has just been off its CPU for long enough to ask the kernel why. */
bool history_take_long_absence(struct history *history, uint64_t now_ns);
void history_mark_stopped(struct history *history);

struct claim_order {
    struct ticks *ticks;
    const struct thread_identity *identity;
    const struct python_trail *python; /* or NULL */
    uint32_t allowed_cpus;
    uint64_t known_ns; /* there are no more records up to this time */
    uint64_t last_tick;
};

/* Claims the ticks up to the last. Returns how many of them are lost. */
uint64_t history_claim(struct history *history, const struct claim_order *order);

/* Whether it has ended, and has no ticks left to claim. */
bool history_is_over(const struct history *history);
