/* Prints the result and errno of awkward lock calls. The wrappers must not change a byte of it. */
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "truth.h"

#define SHOW(call)                                           \
    do {                                                     \
        errno = EDOM;                                        \
        int result = (call);                                 \
        printf("%s = %d, errno %d\n", #call, result, errno); \
    } while (0)

/* What programs from before 2003 call. */
int old_cond_init(pthread_cond_t *cond, const pthread_condattr_t *attributes);
int old_cond_signal(pthread_cond_t *cond);
int old_cond_timedwait(pthread_cond_t *cond, pthread_mutex_t *mutex, const struct timespec *time);
__asm__(".symver old_cond_init, pthread_cond_init@GLIBC_2.2.5");
__asm__(".symver old_cond_signal, pthread_cond_signal@GLIBC_2.2.5");
__asm__(".symver old_cond_timedwait, pthread_cond_timedwait@GLIBC_2.2.5");

static const struct timespec past = {1, 0};
static const struct timespec invalid = {1, -1};

static pthread_mutex_t early = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;

static void lock_early(void)
{
    pthread_mutex_lock(&early);
}

__attribute__((section(".preinit_array"), used)) static void (*preinit)(void) = lock_early;

static void in_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;

    pthread_create(&thread, NULL, function, argument);
    pthread_join(thread, NULL);
}

static void *try_from_outside(void *mutex)
{
    SHOW(pthread_mutex_trylock(mutex));
    SHOW(pthread_mutex_timedlock(mutex, &past));
    SHOW(pthread_mutex_timedlock(mutex, &invalid));
    SHOW(pthread_mutex_clocklock(mutex, CLOCK_MONOTONIC, &past));
    SHOW(pthread_mutex_unlock(mutex));
    return NULL;
}

static void mutex_of(int type, int protocol)
{
    pthread_mutexattr_t attributes;
    pthread_mutex_t mutex;

    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, type);
    pthread_mutexattr_setprotocol(&attributes, protocol);
    SHOW(pthread_mutex_init(&mutex, &attributes));
    SHOW(pthread_mutex_clocklock(&mutex, CLOCK_THREAD_CPUTIME_ID, &past));
    SHOW(pthread_mutex_timedlock(&mutex, &invalid));
    SHOW(pthread_mutex_trylock(&mutex));
    if (type != PTHREAD_MUTEX_NORMAL)
        SHOW(pthread_mutex_lock(&mutex));
    SHOW(pthread_mutex_destroy(&mutex));
    in_thread(try_from_outside, &mutex);
    for (int i = 0; i < 4 && type != PTHREAD_MUTEX_NORMAL; i++)
        SHOW(pthread_mutex_unlock(&mutex));
    SHOW(pthread_mutex_destroy(&mutex));
}

static void *die_holding(void *mutex)
{
    SHOW(pthread_mutex_lock(mutex));
    return NULL;
}

static void robust(void)
{
    static pthread_mutex_t mutex;
    pthread_mutexattr_t attributes;

    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&mutex, &attributes);
    in_thread(die_holding, &mutex);
    SHOW(pthread_mutex_lock(&mutex));
    SHOW(pthread_mutex_consistent(&mutex));
    SHOW(pthread_mutex_unlock(&mutex));
    in_thread(die_holding, &mutex);
    SHOW(pthread_mutex_trylock(&mutex));
    SHOW(pthread_mutex_unlock(&mutex));
    SHOW(pthread_mutex_lock(&mutex));
    SHOW(pthread_mutex_lock(&mutex));
}

static void rwlock_and_spinlock(void)
{
    pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
    pthread_spinlock_t spinlock;

    SHOW(pthread_rwlock_timedrdlock(&rwlock, &invalid));
    SHOW(pthread_rwlock_clockwrlock(&rwlock, CLOCK_THREAD_CPUTIME_ID, &past));
    SHOW(pthread_rwlock_rdlock(&rwlock));
    SHOW(pthread_rwlock_clockrdlock(&rwlock, CLOCK_MONOTONIC, &past));
    SHOW(pthread_rwlock_trywrlock(&rwlock));
    SHOW(pthread_rwlock_timedwrlock(&rwlock, &past));
    SHOW(pthread_rwlock_unlock(&rwlock));
    SHOW(pthread_rwlock_unlock(&rwlock));
    SHOW(pthread_rwlock_wrlock(&rwlock));
    SHOW(pthread_rwlock_rdlock(&rwlock));
    SHOW(pthread_rwlock_tryrdlock(&rwlock));
    SHOW(pthread_rwlock_unlock(&rwlock));
    SHOW(pthread_spin_init(&spinlock, PTHREAD_PROCESS_PRIVATE));
    SHOW(pthread_spin_lock(&spinlock));
    SHOW(pthread_spin_trylock(&spinlock));
    SHOW(pthread_spin_unlock(&spinlock));
}

static void unlock_when_cancelled(void *mutex)
{
    SHOW(pthread_mutex_unlock(mutex));
}

static void *wait_until_cancelled(void *mutex)
{
    pthread_mutex_lock(mutex);
    pthread_cleanup_push(unlock_when_cancelled, mutex);
    pthread_cancel(pthread_self());
    pthread_cond_wait(&never, mutex);
    pthread_cleanup_pop(false);
    abort();
}

static void conditions(void)
{
    /* The old layout is one pointer, so the new functions would write over the rest. */
    void *old[sizeof(pthread_cond_t) / sizeof(void *)] = {[1] = old, [4] = old};

    SHOW(pthread_cond_wait(&never, &checked));
    in_thread(wait_until_cancelled, &checked);
    SHOW(pthread_mutex_lock(&checked));
    SHOW(pthread_cond_timedwait(&never, &checked, &past));
    SHOW(pthread_cond_timedwait(&never, &checked, &invalid));
    SHOW(pthread_cond_clockwait(&never, &checked, CLOCK_MONOTONIC, &past));
    SHOW(old_cond_init((pthread_cond_t *)old, NULL));
    SHOW(old_cond_signal((pthread_cond_t *)old));
    SHOW(old_cond_timedwait((pthread_cond_t *)old, &checked, &past));
    SHOW(old[1] == old && old[4] == old);
    SHOW(pthread_mutex_unlock(&checked));
}

static void fork_holding(void)
{
    int status;

    fflush(stdout);
    if (fork() == 0) {
        SHOW(pthread_mutex_trylock(&early));
        SHOW(pthread_mutex_unlock(&early));
        SHOW(pthread_mutex_lock(&early));
        exit(0);
    }
    wait(&status);
    SHOW(status);
    SHOW(pthread_mutex_unlock(&early));
}

static void create_lock(void)
{
    static pthread_mutex_t mutex;

    pthread_mutex_init(&mutex, NULL);
}

/* Nothing past the top of this stack can be read. */
static void *lock_in_coroutine(void *unused)
{
    size_t size = 1 << 16;
    char *stack = mmap(NULL, 2 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ucontext_t coroutine;
    ucontext_t caller;

    mprotect(stack, size, PROT_READ | PROT_WRITE);
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, create_lock, 0);
    SHOW(swapcontext(&caller, &coroutine));
    return unused;
}

static void *allocate(void *unused)
{
    for (size_t size = 1; size < 1 << 22; size += size / 8 + 1) {
        void *volatile block = malloc(size);

        free(block);
    }
    return unused;
}

int main(void)
{
    SHOW(dup(0));
    mutex_of(PTHREAD_MUTEX_NORMAL, PTHREAD_PRIO_NONE);
    mutex_of(PTHREAD_MUTEX_RECURSIVE, PTHREAD_PRIO_NONE);
    mutex_of(PTHREAD_MUTEX_ERRORCHECK, PTHREAD_PRIO_NONE);
    mutex_of(PTHREAD_MUTEX_RECURSIVE, PTHREAD_PRIO_INHERIT);
    robust();
    rwlock_and_spinlock();
    conditions();
    in_thread(allocate, NULL);
    fork_holding();
    lock_in_coroutine(NULL);
    in_thread(lock_in_coroutine, NULL);
    puts("done");
    return 0;
}
