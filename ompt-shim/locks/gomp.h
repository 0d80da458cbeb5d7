/* libgomp's own versions of the functions that the shim wraps. */
#pragma once

#include "abi/table.h"

/* clang-format off */
#define OMP_LOCK_FUNCTIONS(X, type) \
    X(omp_init_##type) X(omp_destroy_##type) X(omp_set_##type) X(omp_unset_##type) \
    X(omp_test_##type) \
    X(omp_init_##type##_) X(omp_destroy_##type##_) X(omp_set_##type##_) X(omp_unset_##type##_) \
    X(omp_test_##type##_)

/* These take a region's body first, and at most six arguments. */
#define GOMP_FORKS(X) \
    X(GOMP_parallel) X(GOMP_parallel_start) X(GOMP_parallel_reductions) \
    X(GOMP_parallel_sections) X(GOMP_parallel_sections_start) X(GOMP_teams_reg) \
    X(GOMP_parallel_loop_runtime_start)

#define GOMP_FORKS_OF_7(X) \
    X(GOMP_parallel_loop_static_start) X(GOMP_parallel_loop_dynamic_start) \
    X(GOMP_parallel_loop_guided_start) X(GOMP_parallel_loop_runtime) \
    X(GOMP_parallel_loop_nonmonotonic_runtime) X(GOMP_parallel_loop_maybe_nonmonotonic_runtime)

#define GOMP_FORKS_OF_8(X) \
    X(GOMP_parallel_loop_static) X(GOMP_parallel_loop_dynamic) X(GOMP_parallel_loop_guided) \
    X(GOMP_parallel_loop_nonmonotonic_dynamic) X(GOMP_parallel_loop_nonmonotonic_guided)

#define GOMP_FUNCTIONS(X) \
    X(GOMP_critical_start) X(GOMP_critical_end) X(GOMP_critical_name_start) \
    X(GOMP_critical_name_end) X(GOMP_atomic_start) X(GOMP_atomic_end) X(GOMP_ordered_start) \
    X(GOMP_ordered_end) OMP_LOCK_FUNCTIONS(X, lock) OMP_LOCK_FUNCTIONS(X, nest_lock) \
    GOMP_FORKS(X) GOMP_FORKS_OF_7(X) GOMP_FORKS_OF_8(X)
/* clang-format on */

#define GOMP_ENTRY(name) void *(name);

struct gomp {
    GOMP_FUNCTIONS(GOMP_ENTRY)
    /* Calls are only passed on: to libomp, which reports through OMPT, or to serial stubs. */
    bool is_foreign;
};

/*
 * The runtime that the code at this address would have called without the shim. It may enter the
 * loader, which only the thread that opens a region can safely do: that thread may be running a
 * library's constructor, and so hold the loader's lock until its workers are done.
 */
const struct gomp *gomp_resolve(const void *code);

/* The same for any thread of a team. For code that is new to it, it assumes the last runtime. */
const struct gomp *gomp_of(const void *code);

/*
 * The end of a section that has no name must go to the runtime that began it. It is often a tail
 * call, whose return address says nothing. kind is critical, ordered or atomic.
 */
void gomp_section_entered(const struct gomp *runtime, enum table_lock_kind kind);
const struct gomp *gomp_leaving_section(const void *code, enum table_lock_kind kind);
