#include "ompt-shim/locks/thread.h"

#include <errno.h>

#include "ompt-shim/locks/libc.h"
#include "ompt-shim/locks/wrapped.h"

/* glibc allocates memory for the values of later keys. */
#define KEYS_WITHOUT_ALLOCATION 32

static struct locking_thread threads[TABLE_SLOT_COUNT];
static size_t tid_offset;
static pthread_key_t exit_key = KEYS_WITHOUT_ALLOCATION;

static void on_thread_exit(void *thread)
{
    struct slot *slot = slot_own();

    if (slot) {
        threads[slot_index(published_table(), slot)].tid = 0;
        slot_vacate(slot);
    }
}

void locking_threads_start(void)
{
    pthread_key_t key;

    if (pthread_key_create(&key, on_thread_exit) == 0)
        exit_key = key;

    /* For debuggers, glibc describes its fields: by their bits, their number and their offset. */
    const __u32 *field = wrapped_symbol("_thread_db_pthread_tid", false);
    if (field && field[0] == 32 && field[1] == 1)
        tid_offset = field[2];
}

__u32 own_thread_id(void)
{
    if (UNLIKELY(!tid_offset))
        return thread_id_of(pthread_self());
    return *(__u32 *)((char *)__builtin_thread_pointer() + tid_offset);
}

static bool is_realtime(int policy)
{
    policy &= ~SCHED_RESET_ON_FORK;
    return policy == SCHED_FIFO || policy == SCHED_RR || policy == SCHED_DEADLINE;
}

OUT_OF_LINE static void meet_thread(struct locking_thread *thread, __u32 tid)
{
    int saved_errno = errno;

    thread->read_hold_count = 0;
    STORE(thread->tid, tid);
    STORE(thread->realtime, is_realtime(sched_getscheduler(0)));
    if (exit_key < KEYS_WITHOUT_ALLOCATION)
        pthread_setspecific(exit_key, thread);
    errno = saved_errno;
}

struct locking_thread *locking_thread(struct table_header *table, struct slot *slot)
{
    struct locking_thread *thread = &threads[slot_index(table, slot)];

    if (UNLIKELY(thread->tid != slot->thread.tid))
        meet_thread(thread, slot->thread.tid);
    return thread;
}

/* Asking the kernel at each lock would cost more than the lock. */
static void note_policy(__u32 tid, int policy)
{
    for (__u32 i = 0; i < TABLE_SLOT_COUNT; i++) {
        if (LOAD(threads[i].tid) == tid)
            STORE(threads[i].realtime, is_realtime(policy));
    }
}

SHIM_EXPORT int pthread_setschedparam(pthread_t thread, int policy, const struct sched_param *param)
{
    __u32 tid = thread_id_of(thread);
    int result = libc()->pthread_setschedparam(thread, policy, param);

    if (result == 0)
        note_policy(tid, policy);
    return result;
}

SHIM_EXPORT int sched_setscheduler(pid_t pid, int policy, const struct sched_param *param)
{
    int result = libc()->sched_setscheduler(pid, policy, param);

    if (result == 0)
        note_policy(pid ? (__u32)pid : own_thread_id(), policy);
    return result;
}
