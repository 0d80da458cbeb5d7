#include "openmp/stack/entry_points.h"

#include <glib.h>

#include "binary/symbols/names.h"

/* The first pattern that matches counts. */
static const struct {
    const char *pattern;
    enum entry_kind kind;
    enum table_lock_kind lock;
} entry_points[] = {
    {"GOMP_parallel_end", ENTRY_JOIN, 0},
    {"gomp_team_end", ENTRY_JOIN, 0},
    {"GOMP_parallel*", ENTRY_FORK, 0},
    {"GOMP_teams_reg", ENTRY_FORK, 0},
    {"__kmpc_fork_*", ENTRY_FORK, 0},
    {"__kmpc_serialized_parallel", ENTRY_SERIALIZED, 0},

    {"GOMP_barrier*", ENTRY_BARRIER, 0},
    {"GOMP_*_end_nowait", ENTRY_OTHER, 0},
    {"GOMP_loop_end*", ENTRY_BARRIER, 0},
    {"GOMP_sections_end*", ENTRY_BARRIER, 0},
    {"GOMP_single_copy_*", ENTRY_BARRIER, 0},
    {"GOMP_workshare_task_reduction_unregister", ENTRY_BARRIER, 0},
    {"__kmpc_barrier*", ENTRY_BARRIER, 0},
    {"__kmpc_cancel_barrier", ENTRY_BARRIER, 0},
    {"__kmpc_end_reduce", ENTRY_BARRIER, 0},
    {"__kmpc_copyprivate*", ENTRY_BARRIER, 0},
    {"__kmpc_reduce*", ENTRY_REDUCE, 0},

    {"GOMP_taskwait_depend", ENTRY_DEPEND, 0},
    {"__kmpc_omp_wait_deps", ENTRY_DEPEND, 0},
    {"__kmpc_omp_taskwait_deps*", ENTRY_DEPEND, 0},
    {"GOMP_taskwait", ENTRY_TASKWAIT, 0},
    {"GOMP_taskgroup_end", ENTRY_TASKWAIT, 0},
    {"__kmpc_omp_taskwait", ENTRY_TASKWAIT, 0},
    {"__kmpc_end_taskgroup", ENTRY_TASKWAIT, 0},

    {"GOMP_critical*_start", ENTRY_LOCK, TABLE_LOCK_CRITICAL},
    {"__kmpc_critical*", ENTRY_LOCK, TABLE_LOCK_CRITICAL},
    {"GOMP_atomic_start", ENTRY_LOCK, TABLE_LOCK_ATOMIC},
    {"__kmpc_atomic_end", ENTRY_OTHER, 0},
    {"__kmpc_atomic_*", ENTRY_LOCK, TABLE_LOCK_ATOMIC},
    {"GOMP_ordered_start", ENTRY_LOCK, TABLE_LOCK_ORDERED},
    {"__kmpc_ordered", ENTRY_LOCK, TABLE_LOCK_ORDERED},
    /* Taking the next chunk of an ordered loop waits for the thread's turn. */
    {"GOMP_loop_*ordered_*_next", ENTRY_LOCK, TABLE_LOCK_ORDERED},
    {"__kmpc_dispatch_fini*", ENTRY_LOCK, TABLE_LOCK_ORDERED},
    {"GOMP_doacross*_wait", ENTRY_DOACROSS, TABLE_LOCK_ORDERED},
    {"__kmpc_doacross_wait", ENTRY_DOACROSS, TABLE_LOCK_ORDERED},
    {"omp_set_lock*", ENTRY_LOCK, TABLE_LOCK_OMP},
    {"__kmpc_set_lock", ENTRY_LOCK, TABLE_LOCK_OMP},
    {"omp_set_nest_lock*", ENTRY_LOCK, TABLE_LOCK_OMP_NEST},
    {"__kmpc_set_nest_lock", ENTRY_LOCK, TABLE_LOCK_OMP_NEST},

    {"GOMP_*", ENTRY_OTHER, 0},
    {"__kmpc_*", ENTRY_OTHER, 0},
    {"omp_*", ENTRY_OTHER, 0},

    {"*pthread_*unlock*", ENTRY_NONE, 0},
    {"*pthread_mutex_*lock*", ENTRY_PTHREAD_LOCK, TABLE_LOCK_MUTEX},
    {"mtx_lock", ENTRY_PTHREAD_LOCK, TABLE_LOCK_MUTEX},
    {"mtx_timedlock", ENTRY_PTHREAD_LOCK, TABLE_LOCK_MUTEX},
    {"*pthread_rwlock_*lock*", ENTRY_PTHREAD_LOCK, TABLE_LOCK_RWLOCK},
    {"pthread_spin_lock", ENTRY_PTHREAD_LOCK, TABLE_LOCK_SPIN},
};

struct entry_point entry_point_of(const char *name)
{
    for (size_t i = 0; name && i < G_N_ELEMENTS(entry_points); i++) {
        if (name_matches(name, entry_points[i].pattern))
            return (struct entry_point){entry_points[i].kind, entry_points[i].lock};
    }
    return (struct entry_point){ENTRY_NONE, TABLE_LOCK_NONE};
}
