/* A worker handles a signal between regions. */
#include <omp.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>

#include "truth.h"

static sem_t handled;

static NOINLINE void handler(int number)
{
    (void)number;
    TIMED("handler") COMPUTE(50000000);
    sem_post(&handled);
}

int main(void)
{
    pthread_t threads[2];

    sem_init(&handled, 0, 0);
    signal(SIGUSR1, handler);
#pragma omp parallel num_threads(2)
    {
        threads[omp_get_thread_num()] = pthread_self();
        truth_sleep(0.01);
    }
    truth_sleep(0.01);
    pthread_kill(threads[1], SIGUSR1);
    sem_wait(&handled);
    truth_print();
    return 0;
}
