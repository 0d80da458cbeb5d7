/* pthread mutexes and spinlocks. A lock is tried first, which tells whether it is contended. */
#include <linux/futex.h>

#include "ompt-shim/locks/libc.h"
#include "ompt-shim/locks/request.h"

#define MUTEX(mutex) CALLERS_LOCK(TABLE_LOCK_MUTEX, mutex)
#define SPINLOCK(lock) CALLERS_LOCK(TABLE_LOCK_SPIN, lock)

/*
 * Returns whether it has the mutex. Trying is not harmless for every kind: it leaves a robust mutex
 * that cannot be recovered locked, and changes the thread's priority for one with a ceiling.
 */
static bool try_or_wait(struct request *request, pthread_mutex_t *mutex)
{
    int kind = mutex_kind(mutex);

    if (LIKELY(!(kind & (MUTEX_ROBUST | MUTEX_INHERITS | MUTEX_PROTECTS)))) {
        if (LIKELY(libc()->pthread_mutex_trylock(mutex) == 0))
            return true;
        request_wait(request);
        return false;
    }

    __u32 holder = kind & MUTEX_PROTECTS ? 0 : LOAD(mutex->__data.__lock) & FUTEX_TID_MASK;
    if (holder && holder != request->tid)
        request_wait(request);
    else
        request_may_wait(request);
    return false;
}

WRAPPER int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    struct request request = request_begin(MUTEX(mutex), mutex_access(mutex));
    bool taken = try_or_wait(&request, mutex);

    return request_end(&request, taken ? 0 : libc()->pthread_mutex_lock(mutex));
}

WRAPPER int pthread_mutex_trylock(pthread_mutex_t *mutex)
{
    struct request request = request_begin(MUTEX(mutex), mutex_access(mutex));

    return request_end(&request, libc()->pthread_mutex_trylock(mutex));
}

SHIM_EXPORT int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *abstime)
{
    struct request request = request_begin(MUTEX(mutex), mutex_access(mutex));
    bool taken = libc_accepts_deadline(CLOCK_REALTIME, abstime) && try_or_wait(&request, mutex);

    return request_end(&request, taken ? 0 : libc()->pthread_mutex_timedlock(mutex, abstime));
}

HIDE_CLOCK_CALL(pthread_mutex_clocklock)
SHIM_EXPORT int wrap_pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clockid,
                                             const struct timespec *abstime)
{
    struct request request = request_begin(MUTEX(mutex), mutex_access(mutex));
    bool taken = libc_accepts_deadline(clockid, abstime) && try_or_wait(&request, mutex);

    return request_end(&request,
                       taken ? 0 : libc()->pthread_mutex_clocklock(mutex, clockid, abstime));
}

WRAPPER int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    lock_release(MUTEX(mutex), ACCESS_EXCLUSIVE);
    return libc()->pthread_mutex_unlock(mutex);
}

SHIM_EXPORT int pthread_mutex_init(pthread_mutex_t *mutex, const pthread_mutexattr_t *mutexattr)
{
    return record_create_on_success(MUTEX(mutex), libc()->pthread_mutex_init(mutex, mutexattr));
}

SHIM_EXPORT int pthread_mutex_destroy(pthread_mutex_t *mutex)
{
    return record_destroy_on_success(MUTEX(mutex), libc()->pthread_mutex_destroy(mutex));
}

WRAPPER int pthread_spin_lock(pthread_spinlock_t *lock)
{
    struct request request = request_begin(SPINLOCK(lock), ACCESS_EXCLUSIVE);
    int result = libc()->pthread_spin_trylock(lock);

    if (result != 0) {
        request_wait(&request);
        result = libc()->pthread_spin_lock(lock);
    }
    return request_end(&request, result);
}

WRAPPER int pthread_spin_trylock(pthread_spinlock_t *lock)
{
    struct request request = request_begin(SPINLOCK(lock), ACCESS_EXCLUSIVE);

    return request_end(&request, libc()->pthread_spin_trylock(lock));
}

WRAPPER int pthread_spin_unlock(pthread_spinlock_t *lock)
{
    lock_release(SPINLOCK(lock), ACCESS_EXCLUSIVE);
    return libc()->pthread_spin_unlock(lock);
}

SHIM_EXPORT int pthread_spin_init(pthread_spinlock_t *lock, int pshared)
{
    return record_create_on_success(SPINLOCK(lock), libc()->pthread_spin_init(lock, pshared));
}

SHIM_EXPORT int pthread_spin_destroy(pthread_spinlock_t *lock)
{
    return record_destroy_on_success(SPINLOCK(lock), libc()->pthread_spin_destroy(lock));
}
