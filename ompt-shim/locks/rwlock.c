#include "ompt-shim/locks/request.h"

#define RWLOCK(rwlock) CALLERS_LOCK(TABLE_LOCK_RWLOCK, rwlock)

static int try_lock(const struct request *request, pthread_rwlock_t *rwlock)
{
    return request->access == ACCESS_READ ? libc()->pthread_rwlock_tryrdlock(rwlock)
                                          : libc()->pthread_rwlock_trywrlock(rwlock);
}

/* Returns whether it has the lock. */
static bool try_or_wait(struct request *request, pthread_rwlock_t *rwlock)
{
    if (try_lock(request, rwlock) == 0)
        return true;
    request_wait(request);
    return false;
}

/* The four ways to ask for a lock, for readers (rd) or writers (wr). */
#define DEFINE_LOCK_CALLS(mode, access)                                                            \
    WRAPPER int pthread_rwlock_##mode##lock(pthread_rwlock_t *rwlock)                              \
    {                                                                                              \
        struct request request = request_begin(RWLOCK(rwlock), access);                            \
        bool taken = try_or_wait(&request, rwlock);                                                \
                                                                                                   \
        return request_end(&request, taken ? 0 : libc()->pthread_rwlock_##mode##lock(rwlock));     \
    }                                                                                              \
                                                                                                   \
    SHIM_EXPORT int pthread_rwlock_try##mode##lock(pthread_rwlock_t *rwlock)                       \
    {                                                                                              \
        struct request request = request_begin(RWLOCK(rwlock), access);                            \
                                                                                                   \
        return request_end(&request, try_lock(&request, rwlock));                                  \
    }                                                                                              \
                                                                                                   \
    SHIM_EXPORT int pthread_rwlock_timed##mode##lock(pthread_rwlock_t *rwlock,                     \
                                                     const struct timespec *abstime)               \
    {                                                                                              \
        struct request request = request_begin(RWLOCK(rwlock), access);                            \
        bool taken =                                                                               \
            libc_accepts_deadline(CLOCK_REALTIME, abstime) && try_or_wait(&request, rwlock);       \
                                                                                                   \
        return request_end(&request,                                                               \
                           taken ? 0 : libc()->pthread_rwlock_timed##mode##lock(rwlock, abstime)); \
    }                                                                                              \
                                                                                                   \
    HIDE_CLOCK_CALL(pthread_rwlock_clock##mode##lock)                                              \
    SHIM_EXPORT int wrap_pthread_rwlock_clock##mode##lock(                                         \
        pthread_rwlock_t *rwlock, clockid_t clockid, const struct timespec *abstime)               \
    {                                                                                              \
        struct request request = request_begin(RWLOCK(rwlock), access);                            \
        bool taken = libc_accepts_deadline(clockid, abstime) && try_or_wait(&request, rwlock);     \
                                                                                                   \
        return request_end(                                                                        \
            &request,                                                                              \
            taken ? 0 : libc()->pthread_rwlock_clock##mode##lock(rwlock, clockid, abstime));       \
    }

DEFINE_LOCK_CALLS(rd, ACCESS_READ)
DEFINE_LOCK_CALLS(wr, ACCESS_EXCLUSIVE)

WRAPPER int pthread_rwlock_unlock(pthread_rwlock_t *rwlock)
{
    lock_release(RWLOCK(rwlock), ACCESS_READ);
    return libc()->pthread_rwlock_unlock(rwlock);
}

SHIM_EXPORT int pthread_rwlock_init(pthread_rwlock_t *rwlock, const pthread_rwlockattr_t *attr)
{
    return record_create_on_success(RWLOCK(rwlock), libc()->pthread_rwlock_init(rwlock, attr));
}

SHIM_EXPORT int pthread_rwlock_destroy(pthread_rwlock_t *rwlock)
{
    return record_destroy_on_success(RWLOCK(rwlock), libc()->pthread_rwlock_destroy(rwlock));
}
