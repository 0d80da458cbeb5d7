/* libgomp's own versions of the functions that the shim wraps. */
#pragma once

#include "abi/table.h"

/*
 * Each with its version in libgomp. Calls that were linked with libomp ask for another version, and
 * go straight to it.
 */
/* clang-format off */
#define OMP_LOCK_FUNCTIONS(X, type) \
    X(omp_init_##type, "OMP_3.0") X(omp_destroy_##type, "OMP_3.0") X(omp_set_##type, "OMP_3.0") \
    X(omp_unset_##type, "OMP_3.0") X(omp_test_##type, "OMP_3.0")

/* These take a region's body first, and at most six arguments. */
#define GOMP_FORKS(X) \
    X(GOMP_parallel, "GOMP_4.0") X(GOMP_parallel_start, "GOMP_1.0") \
    X(GOMP_parallel_reductions, "GOMP_5.0") X(GOMP_teams_reg, "GOMP_5.0") \
    X(GOMP_parallel_sections, "GOMP_4.0") X(GOMP_parallel_sections_start, "GOMP_1.0") \
    X(GOMP_parallel_loop_runtime_start, "GOMP_1.0")

#define GOMP_FORKS_OF_7(X) \
    X(GOMP_parallel_loop_static_start, "GOMP_1.0") X(GOMP_parallel_loop_dynamic_start, "GOMP_1.0") \
    X(GOMP_parallel_loop_guided_start, "GOMP_1.0") X(GOMP_parallel_loop_runtime, "GOMP_4.0") \
    X(GOMP_parallel_loop_nonmonotonic_runtime, "GOMP_5.0") \
    X(GOMP_parallel_loop_maybe_nonmonotonic_runtime, "GOMP_5.0")

#define GOMP_FORKS_OF_8(X) \
    X(GOMP_parallel_loop_static, "GOMP_4.0") X(GOMP_parallel_loop_dynamic, "GOMP_4.0") \
    X(GOMP_parallel_loop_guided, "GOMP_4.0") \
    X(GOMP_parallel_loop_nonmonotonic_dynamic, "GOMP_4.5") \
    X(GOMP_parallel_loop_nonmonotonic_guided, "GOMP_4.5")

#define GOMP_SECTION(X, name) X(name##_start, "GOMP_1.0") X(name##_end, "GOMP_1.0")

#define GOMP_LOCKS(X) \
    GOMP_SECTION(X, GOMP_critical) GOMP_SECTION(X, GOMP_critical_name) \
    GOMP_SECTION(X, GOMP_atomic) GOMP_SECTION(X, GOMP_ordered) \
    OMP_LOCK_FUNCTIONS(X, lock) OMP_LOCK_FUNCTIONS(X, nest_lock) \
    OMP_LOCK_FUNCTIONS(X, lock_) OMP_LOCK_FUNCTIONS(X, nest_lock_)

#define GOMP_FUNCTIONS(X) GOMP_LOCKS(X) GOMP_FORKS(X) GOMP_FORKS_OF_7(X) GOMP_FORKS_OF_8(X)
/* clang-format on */

#define GOMP_ENTRY(name, version) void *(name);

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
