/*
 * Blame from totals, for waits that are too short for the samples of one tick to show their cause.
 * A thread waits for the work that a teammate does in excess of its own.
 */
#pragma once

#include "openmp/snapshot/snapshot.h"

/* What a thread was doing. */
struct culprit_sample {
    uint32_t thread;
    uint32_t stack;
    uint32_t construct;
    uint16_t state;
    uint16_t cpu_flags;
};

static inline struct culprit_sample culprit_sample_of(const struct thread_view *view)
{
    return (struct culprit_sample){view->thread, view->stack, view->construct, view->state,
                                   view->cpu_flags};
}

struct excess_work;

struct excess_work *excess_work_new(const struct profile *profile);
void excess_work_free(struct excess_work *excess);

/* For each member of a team at each tick. */
void excess_work_add(struct excess_work *excess, const struct thread_view *view);

/* Whether its waits last for several ticks, so that a tick's samples mostly fit together. */
bool excess_work_has_long_waits(struct excess_work *excess, const struct thread_view *waiter);
/* Whether a teammate was busy at the waiter's previous tick in this region. */
bool excess_work_has_just_ended(struct excess_work *excess, const struct thread_view *waiter);

/* Counts one tick of its waiting as explained, if its teammates have done that much more work. */
bool excess_work_explain(struct excess_work *excess, const struct thread_view *waiter);

/* The work that is next in turn for blame, or NULL if no teammate has been seen at work. */
const struct culprit_sample *excess_work_blame(struct excess_work *excess,
                                               const struct thread_view *waiter);
