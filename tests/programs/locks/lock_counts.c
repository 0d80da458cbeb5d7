/* Uses pthread locks a known number of times, in a program with no OpenMP. */
#include <pthread.h>

#include "truth.h"

#define THREADS 3
#define ROUNDS 20000
#define HANDOVERS 5
#define HOLD 10e-3

struct queue {
    int length;
    pthread_mutex_t lock;
};

static pthread_mutex_t hammered = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pthread_mutex_t handed = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t early = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t given_away = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t urgent;
static pthread_rwlock_t catalog = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static pthread_spinlock_t spinning;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int sleepers;
static bool has_tried;
static double taken_at;

static void use(pthread_mutex_t *mutex)
{
    pthread_mutex_lock(mutex);
    pthread_mutex_unlock(mutex);
}

static void use_early(void)
{
    use(&early);
}

__attribute__((section(".preinit_array"), used)) static void (*preinit)(void) = use_early;

static void in_threads(int count, void *(*function)(void *), void (*meanwhile)(void))
{
    pthread_t threads[THREADS];

    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, function, NULL);
    if (meanwhile)
        meanwhile();
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void *hammer(void *unused)
{
    for (int i = 0; i < ROUNDS; i++) {
        use(&hammered);
        pthread_mutex_lock(&recursive);
        use(&recursive);
        pthread_mutex_unlock(&recursive);
        pthread_spin_lock(&spinning);
        pthread_spin_unlock(&spinning);
        (i % 4 ? pthread_rwlock_rdlock : pthread_rwlock_wrlock)(&catalog);
        pthread_rwlock_unlock(&catalog);
    }
    return unused;
}

/* glibc's word is 2 once a thread has had to wait. The timed attempt must not count for that. */
static void *wait_for_handover(void *unused)
{
    if (pthread_mutex_trylock(&handed) == 0 ||
        pthread_mutex_timedlock(&handed, &(struct timespec){0}) == 0)
        abort();
    __atomic_store_n(&handed.__data.__lock, 1, __ATOMIC_RELAXED);
    __atomic_store_n(&has_tried, true, __ATOMIC_RELEASE);
    TIMED("wait") pthread_mutex_lock(&handed);
    pthread_mutex_unlock(&handed);
    return unused;
}

static void hand_over(void)
{
    while (!__atomic_exchange_n(&has_tried, false, __ATOMIC_ACQ_REL))
        truth_sleep(1e-4);
    while (__atomic_load_n(&handed.__data.__lock, __ATOMIC_RELAXED) != 2)
        truth_sleep(1e-4);
    truth_sleep(HOLD);
    truth_add("hold", truth_now() - taken_at);
    pthread_mutex_unlock(&handed);
}

static void *sleep_until_changed(void *unused)
{
    pthread_mutex_lock(&guard);
    __atomic_fetch_add(&sleepers, 1, __ATOMIC_RELEASE);
    TIMED("condition") pthread_cond_wait(&changed, &guard);
    pthread_mutex_unlock(&guard);
    return unused;
}

static void wake_all(void)
{
    while (__atomic_load_n(&sleepers, __ATOMIC_ACQUIRE) < THREADS)
        truth_sleep(1e-4);
    use(&guard);
    truth_sleep(HOLD);
    pthread_cond_broadcast(&changed);
}

static void *release_for_another(void *unused)
{
    pthread_mutex_unlock(&given_away);
    return unused;
}

static void *use_in_real_time(void *unused)
{
    use(&urgent);
    if (pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){1}) == 0)
        truth_add("realtime", 1);
    use(&urgent);
    return unused;
}

NOINLINE static void open_queue(struct queue *queue)
{
    pthread_mutex_init(&queue->lock, NULL); /* creates the queue's lock */
    KEEP_FRAME();
}

NOINLINE static void reuse_address(void)
{
    struct queue *queue = malloc(sizeof(*queue));

    for (volatile int uses = 1; uses <= 3; uses++) {
        open_queue(queue);
        for (int i = 0; i < uses; i++)
            use(&queue->lock);
        if (uses < 3)
            pthread_mutex_destroy(&queue->lock);
    }
    free(queue);
    KEEP_FRAME();
}

int main(void)
{
    pthread_mutexattr_t attributes;

    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ERRORCHECK);
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&urgent, &attributes);
    pthread_spin_init(&spinning, PTHREAD_PROCESS_PRIVATE);

    in_threads(THREADS, hammer, NULL);
    for (int i = 0; i < HANDOVERS; i++) {
        pthread_mutex_lock(&handed);
        taken_at = truth_now();
        in_threads(1, wait_for_handover, hand_over);
    }
    pthread_cond_signal(&changed);
    in_threads(THREADS, sleep_until_changed, wake_all);
    pthread_mutex_lock(&given_away);
    in_threads(1, release_for_another, NULL);
    in_threads(1, use_in_real_time, NULL);
    reuse_address();
    truth_print();
    return 0;
}
