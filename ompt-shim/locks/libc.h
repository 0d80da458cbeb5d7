/* libc's own versions of the functions that the shim wraps. */
#pragma once

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>

#include "ompt-shim/publish.h"

/* New in glibc 2.30, so older headers lack them. */
#if !__GLIBC_PREREQ(2, 30)
int pthread_mutex_clocklock(pthread_mutex_t *, clockid_t, const struct timespec *);
int pthread_rwlock_clockrdlock(pthread_rwlock_t *, clockid_t, const struct timespec *);
int pthread_rwlock_clockwrlock(pthread_rwlock_t *, clockid_t, const struct timespec *);
int pthread_cond_clockwait(pthread_cond_t *, pthread_mutex_t *, clockid_t, const struct timespec *);
#endif

/* The formatter takes these lists for expressions. */
/* clang-format off */
#define CLOCK_FUNCTIONS(X) \
    X(pthread_mutex_clocklock) X(pthread_rwlock_clockrdlock) X(pthread_rwlock_clockwrlock) \
    X(pthread_cond_clockwait)

#define LIBC_FUNCTIONS(X) \
    X(pthread_mutex_init) X(pthread_mutex_destroy) X(pthread_mutex_lock) X(pthread_mutex_trylock) \
    X(pthread_mutex_timedlock) X(pthread_mutex_unlock) \
    X(pthread_rwlock_init) X(pthread_rwlock_destroy) X(pthread_rwlock_unlock) \
    X(pthread_rwlock_rdlock) X(pthread_rwlock_tryrdlock) X(pthread_rwlock_timedrdlock) \
    X(pthread_rwlock_wrlock) X(pthread_rwlock_trywrlock) X(pthread_rwlock_timedwrlock) \
    X(pthread_spin_init) X(pthread_spin_destroy) X(pthread_spin_lock) X(pthread_spin_trylock) \
    X(pthread_spin_unlock) X(pthread_setschedparam) X(sched_setscheduler) X(dlclose) \
    X(mlockall) CLOCK_FUNCTIONS(X)

/* glibc has two of each, for two layouts of pthread_cond_t. */
#define CONDITION_FUNCTIONS(X) \
    X(pthread_cond_init) X(pthread_cond_destroy) X(pthread_cond_signal) X(pthread_cond_broadcast) \
    X(pthread_cond_wait) X(pthread_cond_timedwait)
/* clang-format on */

#define FUNCTION_POINTER(name) __typeof__(name) *(name);

struct condition_functions {
    CONDITION_FUNCTIONS(FUNCTION_POINTER)
};

extern __attribute__((visibility("hidden"))) struct libc_functions {
    bool resolved;
    LIBC_FUNCTIONS(FUNCTION_POINTER)
    struct condition_functions condition;
    struct condition_functions old_condition;
} libc_functions;

void libc_resolve(void);

/* Works before any constructor has run. */
static inline const struct libc_functions *libc(void)
{
    if (UNLIKELY(!LOAD(libc_functions.resolved)))
        libc_resolve();
    return &libc_functions;
}

/* Whether libc would accept a deadline. One that it rejects must reach it untouched. */
static inline bool libc_accepts_deadline(clockid_t clock, const struct timespec *deadline)
{
    return (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC) && deadline &&
           deadline->tv_nsec >= 0 && deadline->tv_nsec < 1000000000;
}

/* Bits of a mutex's __kind. Static initializers have made them part of glibc's ABI. */
enum mutex_kind {
    MUTEX_TYPE_MASK = 3,
    MUTEX_ROBUST = 16,
    MUTEX_INHERITS = 32,
    MUTEX_PROTECTS = 64,
    MUTEX_SHARED = 128,
};

static inline int mutex_kind(const pthread_mutex_t *mutex)
{
    return __atomic_load_n(&mutex->__data.__kind, __ATOMIC_RELAXED);
}
