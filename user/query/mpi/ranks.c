#include "query/mpi/ranks.h"

const char *rank_figure_name(enum rank_figure figure)
{
    static const char *const names[RANK_FIGURE_COUNT] = {"computing", "mpi", "waiting", "serial"};

    return names[figure];
}

static uint64_t figure_of(const struct process_summary *process, enum rank_figure figure)
{
    switch (figure) {
    case RANK_WORK:
        return process->states.ns[STATE_WORK];
    case RANK_MPI:
        return process->states.ns[STATE_MPI];
    case RANK_WAITING:
        return states_waiting(&process->states) - process->states.ns[STATE_MPI];
    default:
        return process->serial_ns - process->mpi_wall_ns;
    }
}

guint ranks_spread(const struct summary *summary, enum rank_figure figure,
                   struct rank_spread *spread)
{
    g_autoptr(Tally) by_rank = tally_new();

    for (guint i = 0; i < summary->processes->len; i++) {
        int32_t rank = profile_process(summary->profile, i)->rank;

        if (rank != UNKNOWN && summary_process(summary, i)->counts)
            tally_add(by_rank, rank, figure_of(summary_process(summary, i), figure));
    }
    g_autoptr(GArray) ranks = tally_sorted(by_rank);
    if (!ranks->len)
        return 0;

    const struct share *most = &g_array_index(ranks, struct share, 0);
    const struct share *least = &g_array_index(ranks, struct share, ranks->len - 1);
    *spread = (struct rank_spread){least->amount, tally_total(by_rank) / ranks->len, most->amount,
                                   (int32_t)least->id, (int32_t)most->id};
    return ranks->len;
}
