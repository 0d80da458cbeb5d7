/* libgomp's critical, atomic and ordered sections, and its locks. */
#include "ompt-shim/locks/gomp/gomp.h"
#include "ompt-shim/locks/request.h"

#define CALLERS_RUNTIME gomp_of(__builtin_return_address(0))

/* The functions that take no argument ignore it. */
typedef void lock_function(void *lock);
typedef int test_function(void *lock);

/* Returns false if it only passed the call on, which it does by a jump. */
static bool acquire(const struct gomp *runtime, lock_function *real, struct table_lock lock,
                    enum access access)
{
    if (runtime->is_foreign) {
        real((void *)lock.address);
        return false;
    }

    struct request request = request_begin(lock, access);
    request_may_wait(&request);
    real((void *)lock.address);
    request_granted(&request);
    return true;
}

static int test(const struct gomp *runtime, test_function *real, struct table_lock lock,
                enum access access)
{
    if (runtime->is_foreign)
        return real((void *)lock.address);

    struct request request = request_begin(lock, access);
    int depth = real((void *)lock.address);
    if (depth)
        request_granted(&request);
    return depth;
}

static void release(const struct gomp *runtime, lock_function *real, struct table_lock lock,
                    enum access access)
{
    if (!runtime->is_foreign)
        lock_release(lock, access);
    real((void *)lock.address);
}

static void tell_and_call(const struct gomp *runtime, lock_function *real, struct table_lock lock,
                          void (*tell)(struct table_lock))
{
    if (!runtime->is_foreign)
        tell(lock);
    real((void *)lock.address);
}

/* The runtime hides the locks of these, so the address of its function stands for them. */
#define DEFINE_SECTION(start, end, kind, access)                                              \
    WRAPPER void start(void)                                                                  \
    {                                                                                         \
        const struct gomp *runtime = CALLERS_RUNTIME;                                         \
                                                                                              \
        if (acquire(runtime, runtime->start, CALLERS_LOCK(kind, runtime->start), access))     \
            gomp_section_entered(runtime, kind);                                              \
    }                                                                                         \
                                                                                              \
    WRAPPER void end(void)                                                                    \
    {                                                                                         \
        const struct gomp *runtime = gomp_leaving_section(__builtin_return_address(0), kind); \
                                                                                              \
        release(runtime, runtime->end, CALLERS_LOCK(kind, runtime->start), access);           \
    }

DEFINE_SECTION(GOMP_critical_start, GOMP_critical_end, TABLE_LOCK_CRITICAL, ACCESS_EXCLUSIVE)
DEFINE_SECTION(GOMP_atomic_start, GOMP_atomic_end, TABLE_LOCK_ATOMIC, ACCESS_EXCLUSIVE)
/* Several teams can be in ordered sections at once. */
DEFINE_SECTION(GOMP_ordered_start, GOMP_ordered_end, TABLE_LOCK_ORDERED, ACCESS_REPORTED)

#define DEFINE_PAIR(set, unset, kind, access)                               \
    WRAPPER void set(void *lock)                                            \
    {                                                                       \
        const struct gomp *runtime = CALLERS_RUNTIME;                       \
                                                                            \
        acquire(runtime, runtime->set, CALLERS_LOCK(kind, lock), access);   \
    }                                                                       \
                                                                            \
    WRAPPER void unset(void *lock)                                          \
    {                                                                       \
        const struct gomp *runtime = CALLERS_RUNTIME;                       \
                                                                            \
        release(runtime, runtime->unset, CALLERS_LOCK(kind, lock), access); \
    }

DEFINE_PAIR(GOMP_critical_name_start, GOMP_critical_name_end, TABLE_LOCK_CRITICAL, ACCESS_EXCLUSIVE)

#define DEFINE_LOCK(type, kind, access)                                                            \
    DEFINE_PAIR(omp_set_##type, omp_unset_##type, kind, access)                                    \
                                                                                                   \
    SHIM_EXPORT int omp_test_##type(void *lock)                                                    \
    {                                                                                              \
        const struct gomp *runtime = CALLERS_RUNTIME;                                              \
                                                                                                   \
        return test(runtime, runtime->omp_test_##type, CALLERS_LOCK(kind, lock), access);          \
    }                                                                                              \
                                                                                                   \
    SHIM_EXPORT void omp_init_##type(void *lock)                                                   \
    {                                                                                              \
        const struct gomp *runtime = gomp_resolve(__builtin_return_address(0));                    \
                                                                                                   \
        tell_and_call(runtime, runtime->omp_init_##type, CALLERS_LOCK(kind, lock), record_create); \
    }                                                                                              \
                                                                                                   \
    SHIM_EXPORT void omp_destroy_##type(void *lock)                                                \
    {                                                                                              \
        const struct gomp *runtime = CALLERS_RUNTIME;                                              \
                                                                                                   \
        tell_and_call(runtime, runtime->omp_destroy_##type, CALLERS_LOCK(kind, lock),              \
                      record_destroy);                                                             \
    }

DEFINE_LOCK(lock, TABLE_LOCK_OMP, ACCESS_EXCLUSIVE)
DEFINE_LOCK(nest_lock, TABLE_LOCK_OMP_NEST, ACCESS_RECURSIVE)
/* Fortran's. */
DEFINE_LOCK(lock_, TABLE_LOCK_OMP, ACCESS_EXCLUSIVE)
DEFINE_LOCK(nest_lock_, TABLE_LOCK_OMP_NEST, ACCESS_RECURSIVE)

GOMP_LOCKS(HIDE_BEHIND)
