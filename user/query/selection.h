/* The part of a profile that a command looks at. Every analysis starts from a selection. */
#pragma once

#include "profile/mpi_job.h"
#include "profile/timeline.h"

/* All zeros selects everything. Lists are those of query/filters/list.h. The pointers are borrowed.
 */
struct filter {
    const char *pids;
    const char *ranks;
    const char *threads; /* each a thread id, an OpenMP thread number or a thread's name */
    const char *region;  /* these two are spelled as in names/spelling.h */
    const char *under;
    uint64_t from_ns;
    uint64_t to_ns;                /* 0 for the recording's end */
    const struct profile *partner; /* in a comparison: an entry of a list may match there instead */
};

struct selection {
    struct profile *profile;
    /*
     * struct total, one for each thread and context that passed. A thread filter keeps the blame
     * that is charged to those threads, and their processes' MEASURE_WALL. Blame for waiting in
     * MPI passes if the thread in MPI does, so its culprit may be a thread that does not.
     */
    GArray *totals;
    struct mpi_job *job; /* of all processes, whatever the filter; or NULL */
    GArray *mpi_waits; /* struct total: what passed of context_awaits_mpi(), on the waiting rank */
    uint64_t from_ns;
    uint64_t to_ns;
    uint64_t
        limit_ns; /* to_ns as asked for, or UINT64_MAX: the timeline can outlast the wall time */
    bool some_processes; /* which filters applied */
    bool some_threads;
    bool some_regions;
    bool some_time;      /* a range, or a phase */
    bool *thread_passes; /* by index; NULL if all do */
    bool *process_passes;
    GHashTable *regions;
    struct phase *phase; /* of filter.under, or NULL */
    char *phase_title;
    uint64_t wall_ns;
};

/*
 * Borrows profile, which must not change meanwhile. A NULL filter selects everything. Fails if a
 * filter or an entry of a list matches nothing, or the timeline is damaged.
 */
struct selection *selection_new(struct profile *profile, const struct filter *filter,
                                GError **error);
void selection_free(struct selection *selection);
typedef struct selection Selection;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Selection, selection_free)

/* Visits the spans that the totals are the sums of. */
bool selection_visit(const struct selection *selection, span_visitor *visit, void *data,
                     GError **error);

static inline uint64_t selection_wall_ns(const struct selection *selection)
{
    return selection->wall_ns;
}

static inline const struct total *selection_total(const struct selection *selection, guint index)
{
    return &g_array_index(selection->totals, struct total, index);
}
