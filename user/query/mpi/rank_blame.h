/*
 * Blame across ranks. A profile stores what each process shows by itself: time in MPI, and its
 * teammates' waits blamed on the call. Whom the call waited for follows from the timeline when the
 * profile is read, and is never stored. So a merge, of merged files too, has nothing to undo.
 */
#pragma once

#include "profile/mpi_job.h"
#include "profile/timeline.h"
#include "query/filters/phase.h"

/*
 * Whether a stored context is time that MPI holds up: in a call, or waiting for a teammate who is
 * in one. A lock's wait stays with its holder, who could release it before the call.
 */
static inline bool context_awaits_mpi(const struct context *context)
{
    if (context->measure == MEASURE_TIME)
        return context->state == STATE_MPI;
    return context->measure == MEASURE_BLAME && context->cause_state == STATE_MPI &&
           context->state != STATE_LOCK;
}

struct rank_blame_request {
    struct profile *profile;
    const struct mpi_job *job;
    uint64_t from_ns;
    uint64_t to_ns;
    /* Which waits to blame. Their culprits are looked for in all ranks. */
    bool (*includes)(const void *filter, uint32_t thread, uint32_t context);
    const void *filter;
    const struct phase *phase; /* of the waits too, or NULL */
};

/*
 * Visits spans of MEASURE_BLAME that add up to the waits of context_awaits_mpi(). At each tick
 * the ranks outside MPI share them equally, with CONTEXT_OTHER_RANK, and in each its busy threads.
 * With no such rank they are communication, and stay on the call.
 */
bool rank_blame_visit(const struct rank_blame_request *request, span_visitor *visit, void *data,
                      GError **error);
