#include "query/mpi/mpi_efficiency.h"

#include <math.h>

#include "query/mpi/rank_blame.h"

struct rank_time {
    struct states states;
    struct states held; /* by MPI */
};

bool selection_rates_thread(const struct selection *selection, uint32_t thread)
{
    const struct thread *row = profile_thread(selection->profile, thread);

    return row->openmp || (mpi_job_has(selection->job, row->process) &&
                           thread_runs_program(selection->profile, row));
}

static struct rank_time *rank_of(const struct selection *selection, struct rank_time *ranks,
                                 uint32_t thread)
{
    uint32_t process = profile_thread(selection->profile, thread)->process;

    if (!mpi_job_has(selection->job, process) || !selection_rates_thread(selection, thread))
        return NULL;
    return &ranks[selection->job->members[process]];
}

/* Returns the time in which no rank was outside MPI. */
static uint64_t sum_ranks(const struct selection *selection, struct rank_time *ranks)
{
    uint64_t transfer_ns = 0;

    for (guint i = 0; i < selection->totals->len; i++) {
        const struct total *total = selection_total(selection, i);
        const struct context *context = profile_context(selection->profile, total->context);
        struct rank_time *rank = rank_of(selection, ranks, total->thread);

        if (rank && context->measure == MEASURE_TIME)
            rank->states.ns[context->state] += total->amount;
        else if (rank && context_awaits_mpi(context))
            transfer_ns += total->amount;
    }
    for (guint i = 0; i < selection->mpi_waits->len; i++) {
        const struct total *total = &g_array_index(selection->mpi_waits, struct total, i);
        struct rank_time *rank = rank_of(selection, ranks, total->thread);

        if (rank)
            rank->held.ns[profile_context(selection->profile, total->context)->state] +=
                total->amount;
    }
    return transfer_ns;
}

struct mpi_efficiency mpi_efficiency_take(const struct selection *selection, struct states *states)
{
    struct mpi_efficiency efficiency = {NAN, NAN, NAN, NAN, NAN};

    if (!selection->job)
        return efficiency;

    g_autofree struct rank_time *ranks = g_new0(struct rank_time, selection->job->size);
    double transfer_ns = (double)sum_ranks(selection, ranks);
    double all_ns = (double)states_total(states);
    double highest = 0;
    guint count = 0;

    for (struct rank_time *rank = ranks; rank < ranks + selection->job->size; rank++) {
        if (!states_total(&rank->states))
            continue;
        for (int state = 0; state < STATE_COUNT; state++) {
            /* A thread filter keeps blame whose waiters it leaves out. */
            rank->held.ns[state] = MIN(rank->held.ns[state], rank->states.ns[state]);
            states->ns[state] -= rank->held.ns[state];
        }
        highest = MAX(highest,
                      1 - (double)states_total(&rank->held) / (double)states_total(&rank->states));
        count++;
    }
    if (count)
        efficiency.parallel = (double)states_total(states) / all_ns;
    if (count < 2)
        return efficiency;
    efficiency.communication = MAX(highest, efficiency.parallel);
    efficiency.transfer = MAX(1 - transfer_ns / all_ns, efficiency.communication);
    efficiency.load_balance = highest > 0 ? efficiency.parallel / efficiency.communication : 1;
    efficiency.serialization = highest > 0 ? efficiency.communication / efficiency.transfer : 1;
    return efficiency;
}
