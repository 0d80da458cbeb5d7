/* Condition variables. A wait releases its mutex and takes it again, and both are counted. */
#include <errno.h>

#include "arch_cycles.h"
#include "arch_glibc.h"
#include "ompt-shim/locks/request.h"

#define CONDITION(cond) CALLERS_LOCK(TABLE_CONDITION, cond)

struct wait {
    const struct condition_functions *functions; /* NULL for pthread_cond_clockwait() */
    struct table_lock condition;
    pthread_mutex_t *mutex;
    bool timed;
    clockid_t clock;
    const struct timespec *deadline;

    struct table_record *record;
    bool released_mutex;
    __u64 start;
    int result;
};

static struct table_lock mutex_of(const struct wait *wait)
{
    return (struct table_lock){(__u64)wait->mutex, wait->condition.site, TABLE_LOCK_MUTEX, 0};
}

static void begin_wait(struct wait *wait)
{
    struct table_record *record = request_begin(wait->condition, ACCESS_EXCLUSIVE).record;

    wait->record = record;
    wait->start = read_cycles();
    wait->released_mutex = lock_is_own(mutex_of(wait));
    if (wait->released_mutex)
        lock_release(mutex_of(wait), ACCESS_EXCLUSIVE);
    if (!record)
        return;

    __u32 others = INCREMENT(record->depth);
    INCREMENT(record->use.count);
    if (others > 0)
        INCREMENT(record->use.contended);
    if (others == 1)
        STORE(record->held_since, wait->start);
    /* POSIX leaves waits with different mutexes at the same time undefined. */
    if (others > 0 && LOAD(record->partner) != (__u64)wait->mutex)
        record_flag(record, RECORD_INCONSISTENT);
    STORE(record->partner, (__u64)wait->mutex);
}

/* Also runs when the thread is cancelled, which gives it the mutex back first. */
static void end_wait(void *argument)
{
    struct wait *wait = argument;
    struct table_record *record = wait->record;
    __u64 now = read_cycles();

    if (record) {
        duration_add_atomically(&record->use.wait, cycles_between(wait->start, now));
        if (wait->result == ETIMEDOUT)
            INCREMENT(record->use.timeouts);
        if (__atomic_sub_fetch(&record->depth, 1, __ATOMIC_RELAXED) == 1)
            duration_add_atomically(&record->use.hold,
                                    cycles_between(LOAD(record->held_since), now));
    }
    if (wait->released_mutex && wait->result != ENOTRECOVERABLE) {
        struct request request = request_begin(mutex_of(wait), mutex_access(wait->mutex));

        request_granted(&request);
    }
}

static int call_libc(const struct wait *wait)
{
    pthread_cond_t *cond = (pthread_cond_t *)wait->condition.address;

    if (!wait->functions)
        return libc()->pthread_cond_clockwait(cond, wait->mutex, wait->clock, wait->deadline);
    if (wait->timed)
        return wait->functions->pthread_cond_timedwait(cond, wait->mutex, wait->deadline);
    return wait->functions->pthread_cond_wait(cond, wait->mutex);
}

static int count_wait(struct wait *wait)
{
    if (wait->timed && !libc_accepts_deadline(wait->clock, wait->deadline))
        return call_libc(wait);
    begin_wait(wait);
    pthread_cleanup_push(end_wait, wait);
    wait->result = call_libc(wait);
    pthread_cleanup_pop(true);
    return wait->result;
}

static void count_signal(struct table_lock condition, bool broadcast)
{
    struct table_record *record = request_begin(condition, ACCESS_EXCLUSIVE).record;

    if (!record)
        return;
    INCREMENT(*(broadcast ? &record->broadcasts : &record->signals));
    if (!LOAD(record->depth))
        INCREMENT(record->unheard);
}

HIDE_CLOCK_CALL(pthread_cond_clockwait)
SHIM_EXPORT int wrap_pthread_cond_clockwait(pthread_cond_t *cond, pthread_mutex_t *mutex,
                                            clockid_t clock_id, const struct timespec *abstime)
{
    return count_wait(&(struct wait){.condition = CONDITION(cond),
                                     .mutex = mutex,
                                     .timed = true,
                                     .clock = clock_id,
                                     .deadline = abstime});
}

#define EXPORT_AS(function, symbol) __asm__(".symver " #function ", " symbol ", remove");

/* layout is a member of struct libc_functions, and version ends the symbols' names. */
#define DEFINE_CONDITION_CALLS(layout, version)                                               \
    EXPORT_AS(layout##_init, "pthread_cond_init" version)                                     \
    SHIM_EXPORT int layout##_init(pthread_cond_t *cond, const pthread_condattr_t *attributes) \
    {                                                                                         \
        return record_create_on_success(CONDITION(cond),                                      \
                                        libc()->layout.pthread_cond_init(cond, attributes));  \
    }                                                                                         \
                                                                                              \
    EXPORT_AS(layout##_destroy, "pthread_cond_destroy" version)                               \
    SHIM_EXPORT int layout##_destroy(pthread_cond_t *cond)                                    \
    {                                                                                         \
        return record_destroy_on_success(CONDITION(cond),                                     \
                                         libc()->layout.pthread_cond_destroy(cond));          \
    }                                                                                         \
                                                                                              \
    EXPORT_AS(layout##_signal, "pthread_cond_signal" version)                                 \
    SHIM_EXPORT int layout##_signal(pthread_cond_t *cond)                                     \
    {                                                                                         \
        count_signal(CONDITION(cond), false);                                                 \
        return libc()->layout.pthread_cond_signal(cond);                                      \
    }                                                                                         \
                                                                                              \
    EXPORT_AS(layout##_broadcast, "pthread_cond_broadcast" version)                           \
    SHIM_EXPORT int layout##_broadcast(pthread_cond_t *cond)                                  \
    {                                                                                         \
        count_signal(CONDITION(cond), true);                                                  \
        return libc()->layout.pthread_cond_broadcast(cond);                                   \
    }                                                                                         \
                                                                                              \
    EXPORT_AS(layout##_wait, "pthread_cond_wait" version)                                     \
    SHIM_EXPORT int layout##_wait(pthread_cond_t *cond, pthread_mutex_t *mutex)               \
    {                                                                                         \
        return count_wait(&(struct wait){                                                     \
            .functions = &libc()->layout, .condition = CONDITION(cond), .mutex = mutex});     \
    }                                                                                         \
                                                                                              \
    EXPORT_AS(layout##_timedwait, "pthread_cond_timedwait" version)                           \
    SHIM_EXPORT int layout##_timedwait(pthread_cond_t *cond, pthread_mutex_t *mutex,          \
                                       const struct timespec *deadline)                       \
    {                                                                                         \
        return count_wait(&(struct wait){.functions = &libc()->layout,                        \
                                         .condition = CONDITION(cond),                        \
                                         .mutex = mutex,                                      \
                                         .timed = true,                                       \
                                         .clock = CLOCK_REALTIME,                             \
                                         .deadline = deadline});                              \
    }

DEFINE_CONDITION_CALLS(condition, "@@" CONDITION_VERSION)
DEFINE_CONDITION_CALLS(old_condition, "@" FIRST_GLIBC_VERSION)
