/*
 * What a selection adds up to. Lists are sorted by their first time, largest first.
 *
 * Thread time is summed over processes. Wall time is summed too, and then divided by the number of
 * processes that ran side by side, so it is the mean of MPI ranks and the sum of a script's steps.
 */
#pragma once

#include "query/mpi/mpi_efficiency.h"
#include "query/regions.h"

struct thread_summary {
    uint32_t thread;
    struct states states;
};

struct process_summary {
    /*
     * Whether it bears on wall times and findings: it is a rank or has OpenMP threads or, if no
     * process is such, it is among the busy ones. Shells and launchers do not count.
     */
    bool counts;
    bool is_bystander; /* it would count, but ran only briefly, beside those that do */
    struct states states;
    struct states openmp_states;
    uint64_t wall_ns;         /* its own, not divided */
    uint64_t serial_ns;       /* likewise */
    uint64_t unknown_ns;      /* likewise: wall time that may or may not be serial */
    uint64_t region_ns;       /* thread time inside regions */
    uint64_t mpi_wall_ns;     /* the part of serial_ns in which the primary thread is in MPI */
    uint64_t alive_in_mpi_ns; /* the thread time of its OpenMP threads meanwhile */
    uint32_t threads;
    uint32_t openmp_threads; /* that it usually has at once, a rank's main thread included */
    uint32_t team_size;      /* of its largest team; 0 with no region */
    struct tally *wall_by_team_size; /* only while the summary is made */
};

/* Each from 0 to 1, or NAN where there is no time to divide by. */
struct efficiency {
    double parallel; /* openmp, times mpi.parallel if there are ranks */
    double openmp;   /* the product of the next three */
    double serialization;
    double load_balance;
    double scheduling;
    struct mpi_efficiency mpi;
};

struct summary {
    const struct selection *selection;
    struct profile *profile;
    struct states states;
    struct states openmp_states; /* of OpenMP threads and ranks' main threads alone */
    struct efficiency efficiency;
    bool openmp;         /* some thread in the selection is an OpenMP thread */
    bool mpi;            /* some process in the selection is a rank */
    double concurrency;  /* counted processes side by side, on average; at least 1 */
    uint64_t program_ns; /* wall time of the counted processes */
    uint64_t serial_ns;  /* with no region open, and outside MPI */
    uint64_t unknown_ns;
    uint64_t unattributed_ns;
    GArray *processes;  /* struct process_summary, indexed like the profile's */
    GArray *threads;    /* struct thread_summary, for those with time in the selection */
    GArray *regions;    /* struct region_summary */
    GArray *constructs; /* struct construct_summary, of all the regions */
    GHashTable *region_rows;
};

/* Borrows selection. */
struct summary *summary_new(const struct selection *selection);
void summary_free(struct summary *summary);
typedef struct summary Summary;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Summary, summary_free)

/* The counted process that did most work, which stands for the run. NULL if there is none. */
const struct process *summary_leading_process(const struct summary *summary);

/* How many threads, OpenMP's if there are any, did work, on average over the counted processes'
 * wall time. */
double summary_effective_threads(const struct summary *summary);

/* How many there were to do it, over the same time. */
uint32_t summary_usual_threads(const struct summary *summary);

/* The row of a region in the selection, or NULL. */
const struct region_summary *summary_region(const struct summary *summary, uint32_t region);

/* How many threads are in regions, on average while any is open. */
double process_threads_in_regions(const struct process_summary *process);

/* Those that a report leads with: of OpenMP's threads and the ranks, if there are any. */
static inline const struct states *summary_main_states(const struct summary *summary)
{
    return summary->openmp || summary->mpi ? &summary->openmp_states : &summary->states;
}

static inline struct process_summary *summary_process(const struct summary *summary, uint32_t index)
{
    return &g_array_index(summary->processes, struct process_summary, index);
}

static inline struct process_summary *summary_process_of(const struct summary *summary,
                                                         uint32_t thread)
{
    return summary_process(summary, profile_thread(summary->profile, thread)->process);
}
