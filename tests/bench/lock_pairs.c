/* Prints the nanoseconds that one uncontended lock and unlock take, for each kind of lock. */
#include <omp.h>
#include <pthread.h>

#include "truth.h"

#define PAIRS 20000
#define ROUNDS 15

/* The fastest round is the one that was disturbed least. */
#define MEASURE(name, pair)                                \
    do {                                                   \
        double fastest = 1;                                \
        for (int round = 0; round < ROUNDS; round++) {     \
            double start = truth_now();                    \
            for (int i = 0; i < PAIRS; i++) {              \
                pair;                                      \
            }                                              \
            double length = truth_now() - start;           \
            fastest = length < fastest ? length : fastest; \
        }                                                  \
        truth_add(name, fastest / PAIRS * 1e9);            \
    } while (0)

static void *do_nothing(void *argument)
{
    return argument;
}

int main(void)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
    pthread_spinlock_t spinlock;
    pthread_t thread;
    omp_lock_t lock;

    /* Until a second thread has started, glibc's locks skip their atomic instructions. */
    pthread_create(&thread, NULL, do_nothing, NULL);
    pthread_join(thread, NULL);
    pthread_spin_init(&spinlock, PTHREAD_PROCESS_PRIVATE);
    omp_init_lock(&lock);

    MEASURE("mutex", pthread_mutex_lock(&mutex); pthread_mutex_unlock(&mutex));
    MEASURE("rwlock-write", pthread_rwlock_wrlock(&rwlock); pthread_rwlock_unlock(&rwlock));
    MEASURE("rwlock-read", pthread_rwlock_rdlock(&rwlock); pthread_rwlock_unlock(&rwlock));
    MEASURE("spinlock", pthread_spin_lock(&spinlock); pthread_spin_unlock(&spinlock));
    MEASURE("omp_lock", omp_set_lock(&lock); omp_unset_lock(&lock));
    MEASURE("critical", _Pragma("omp critical") KEEP_FRAME());
    truth_print();
    return 0;
}
