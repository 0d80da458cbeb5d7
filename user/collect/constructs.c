#include "collect/constructs.h"

#include <glib.h>

#include "binary/names.h"

/* The first pattern that matches counts. */
static const struct {
    const char *pattern;
    enum construct_kind kind;
    enum table_lock_kind lock;
} entry_points[] = {
    {"GOMP_parallel_end", CONSTRUCT_JOIN, 0},
    {"GOMP_parallel*", CONSTRUCT_FORK, 0},
    {"GOMP_teams_reg", CONSTRUCT_FORK, 0},
    {"__kmpc_fork_*", CONSTRUCT_FORK, 0},
    {"__kmpc_serialized_parallel", CONSTRUCT_SERIALIZED, 0},

    {"GOMP_barrier*", CONSTRUCT_BARRIER, 0},
    {"GOMP_*_end_nowait", CONSTRUCT_OTHER, 0},
    {"GOMP_loop_end*", CONSTRUCT_BARRIER, 0},
    {"GOMP_sections_end*", CONSTRUCT_BARRIER, 0},
    {"GOMP_single_copy_*", CONSTRUCT_BARRIER, 0},
    {"GOMP_workshare_task_reduction_unregister", CONSTRUCT_BARRIER, 0},
    {"__kmpc_barrier*", CONSTRUCT_BARRIER, 0},
    {"__kmpc_cancel_barrier", CONSTRUCT_BARRIER, 0},
    {"__kmpc_end_reduce", CONSTRUCT_BARRIER, 0},
    {"__kmpc_copyprivate*", CONSTRUCT_BARRIER, 0},
    {"__kmpc_reduce*", CONSTRUCT_REDUCE, 0},

    {"GOMP_taskwait_depend", CONSTRUCT_DEPEND, 0},
    {"__kmpc_omp_wait_deps", CONSTRUCT_DEPEND, 0},
    {"__kmpc_omp_taskwait_deps*", CONSTRUCT_DEPEND, 0},
    {"GOMP_taskwait", CONSTRUCT_TASKWAIT, 0},
    {"GOMP_taskgroup_end", CONSTRUCT_TASKWAIT, 0},
    {"__kmpc_omp_taskwait", CONSTRUCT_TASKWAIT, 0},
    {"__kmpc_end_taskgroup", CONSTRUCT_TASKWAIT, 0},

    {"GOMP_critical*_start", CONSTRUCT_LOCK, TABLE_LOCK_CRITICAL},
    {"__kmpc_critical*", CONSTRUCT_LOCK, TABLE_LOCK_CRITICAL},
    {"GOMP_atomic_start", CONSTRUCT_LOCK, TABLE_LOCK_ATOMIC},
    {"__kmpc_atomic_end", CONSTRUCT_OTHER, 0},
    {"__kmpc_atomic_*", CONSTRUCT_LOCK, TABLE_LOCK_ATOMIC},
    {"GOMP_ordered_start", CONSTRUCT_LOCK, TABLE_LOCK_ORDERED},
    {"__kmpc_ordered", CONSTRUCT_LOCK, TABLE_LOCK_ORDERED},
    /* Taking the next chunk of an ordered loop waits for the thread's turn. */
    {"GOMP_loop_*ordered_*_next", CONSTRUCT_LOCK, TABLE_LOCK_ORDERED},
    {"__kmpc_dispatch_fini*", CONSTRUCT_LOCK, TABLE_LOCK_ORDERED},
    {"GOMP_doacross*_wait", CONSTRUCT_DOACROSS, TABLE_LOCK_ORDERED},
    {"__kmpc_doacross_wait", CONSTRUCT_DOACROSS, TABLE_LOCK_ORDERED},
    {"omp_set_lock*", CONSTRUCT_LOCK, TABLE_LOCK_OMP},
    {"__kmpc_set_lock", CONSTRUCT_LOCK, TABLE_LOCK_OMP},
    {"omp_set_nest_lock*", CONSTRUCT_LOCK, TABLE_LOCK_OMP_NEST},
    {"__kmpc_set_nest_lock", CONSTRUCT_LOCK, TABLE_LOCK_OMP_NEST},

    {"GOMP_*", CONSTRUCT_OTHER, 0},
    {"__kmpc_*", CONSTRUCT_OTHER, 0},
    {"omp_*", CONSTRUCT_OTHER, 0},

    {"*pthread_*unlock*", CONSTRUCT_NONE, 0},
    {"*pthread_mutex_*lock*", CONSTRUCT_PTHREAD_LOCK, TABLE_LOCK_MUTEX},
    {"mtx_lock", CONSTRUCT_PTHREAD_LOCK, TABLE_LOCK_MUTEX},
    {"mtx_timedlock", CONSTRUCT_PTHREAD_LOCK, TABLE_LOCK_MUTEX},
    {"*pthread_rwlock_*lock*", CONSTRUCT_PTHREAD_LOCK, TABLE_LOCK_RWLOCK},
    {"pthread_spin_lock", CONSTRUCT_PTHREAD_LOCK, TABLE_LOCK_SPIN},
};

struct construct construct_of(const char *name)
{
    for (size_t i = 0; name && i < G_N_ELEMENTS(entry_points); i++) {
        if (name_matches(name, entry_points[i].pattern))
            return (struct construct){entry_points[i].kind, entry_points[i].lock};
    }
    return (struct construct){CONSTRUCT_NONE, TABLE_LOCK_NONE};
}
