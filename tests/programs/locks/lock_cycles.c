/* Threads that wait for one another. Says "ready" when they do, and ends with its input. */
#include <omp.h>
#include <pthread.h>
#include <unistd.h>

#include "truth.h"

static pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t journal = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold_one;
static omp_lock_t gate;

NOINLINE static void *transfer(void *unused)
{
    pthread_mutex_lock(&accounts); /* transfer has this */
    pthread_barrier_wait(&both_hold_one);
    pthread_mutex_lock(&journal); /* transfer wants this */
    KEEP_FRAME();
    return unused;
}

NOINLINE static void *audit(void *deadline)
{
    pthread_mutex_lock(&journal); /* audit has this */
    pthread_barrier_wait(&both_hold_one);
    if (deadline)
        pthread_mutex_timedlock(&accounts, deadline);
    else
        pthread_mutex_lock(&accounts); /* audit wants this */
    KEEP_FRAME();
    return NULL;
}

NOINLINE static void *lock_across_barrier(void *unused)
{
    omp_init_lock(&gate);
#pragma omp parallel num_threads(2)
    {
        omp_set_lock(&gate); /* one thread gets past this */
#pragma omp barrier
        omp_unset_lock(&gate);
    }
    return unused;
}

int main(int argc, char **argv)
{
    struct timespec in_an_hour = {time(NULL) + 3600, 0};
    const char *mode = argc > 1 ? argv[1] : "";
    pthread_t thread;

    pthread_barrier_init(&both_hold_one, NULL, 2);
    if (strcmp(mode, "barrier") == 0) {
        pthread_create(&thread, NULL, lock_across_barrier, NULL);
    } else {
        pthread_create(&thread, NULL, transfer, NULL);
        pthread_create(&thread, NULL, audit, strcmp(mode, "timed") == 0 ? &in_an_hour : NULL);
    }
    truth_sleep(0.05);
    truth_ready();
    while (getchar() != EOF)
        continue;
    _exit(0);
}
