/*
 * A little of everything that a profile can hold: a hot loop, a shared cache line, page faults,
 * contended locks, a condition variable and, as it exits, two threads in a deadlock.
 */
#include <pthread.h>

#include "truth.h"

#define ROUNDS 20
#define FRESH_BYTES (8 << 20)

static volatile long counter;
static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t bell = PTHREAD_COND_INITIALIZER;
static pthread_mutex_t forks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_barrier_t seated;

static NOINLINE void count(void)
{
    for (int i = 0; i < 200000; i++)
        __atomic_fetch_add(&counter, 1, __ATOMIC_RELAXED);
}

static NOINLINE void take_turns(void)
{
#pragma omp barrier
#pragma omp critical(ledger)
    BURN(0.002);
    pthread_rwlock_rdlock(&table);
    pthread_rwlock_unlock(&table);
}

static void *dine(void *seat)
{
    pthread_mutex_lock(&forks[(long)seat]);
    pthread_barrier_wait(&seated);
    pthread_mutex_lock(&forks[1 - (long)seat]);
    return NULL;
}

int main(void)
{
    static char *volatile fresh;
    pthread_t diner;

    fresh = malloc(FRESH_BYTES);
    memset(fresh, 1, FRESH_BYTES);
    for (int round = 0; round < ROUNDS; round++) {
#pragma omp parallel num_threads(2)
        {
            count();
            take_turns();
        }
        pthread_cond_signal(&bell);
    }
    pthread_barrier_init(&seated, NULL, 2);
    for (long seat = 0; seat < 2; seat++)
        pthread_create(&diner, NULL, dine, (void *)seat);
    truth_sleep(0.3);
    return 0;
}
