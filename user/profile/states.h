/* Thread time, split into the nine states. */
#pragma once

#include "profile/profile.h"

struct states {
    uint64_t ns[STATE_COUNT];
};

static inline uint64_t states_total(const struct states *states)
{
    uint64_t total = 0;

    for (int state = 0; state < STATE_COUNT; state++)
        total += states->ns[state];
    return total;
}

/* The five waits. */
static inline uint64_t states_waiting(const struct states *states)
{
    return states->ns[STATE_BARRIER] + states->ns[STATE_TASKWAIT] + states->ns[STATE_LOCK] +
           states->ns[STATE_IDLE] + states->ns[STATE_MPI];
}

static inline void states_add(struct states *sum, const struct states *states)
{
    for (int state = 0; state < STATE_COUNT; state++)
        sum->ns[state] += states->ns[state];
}
