/*
 * A pool of one thread beside OpenMP's. Arguments: how it spins (0 with pause, 1 with sched_yield,
 * 2 until a deadline), the number of jobs, and the size of OpenMP's team.
 */
#include <omp.h>
#include <pthread.h>
#include <sched.h>

#include "truth.h"

#define STEP_SECONDS 0.005

static volatile int has_job;
static int manner;

NOINLINE static void pool_work(void)
{
    BURN(STEP_SECONDS);
}

static void *serve(void *unused)
{
    for (;;) {
        double start = truth_now();

        while (manner == 0 && !has_job)
            __builtin_ia32_pause();
        while (manner == 1 && !has_job)
            sched_yield();
        while (!has_job && truth_now() < start + 10) {
        }
        truth_add("idle", truth_now() - start);
        TIMED("job") pool_work();
        has_job = 0;
    }
    return unused;
}

NOINLINE static void run_job(void)
{
    double start = truth_now();

    has_job = 1;
    while (has_job) /* the caller */
        sched_yield();
    truth_add("caller", truth_now() - start);
}

/* Threads that yield to each other can stay on one CPU for long. */
static void keep_apart(pthread_t thread)
{
    cpu_set_t own;
    cpu_set_t rest;

    CPU_ZERO(&own);
    CPU_SET(sched_getcpu(), &own);
    sched_getaffinity(0, sizeof(rest), &rest);
    CPU_XOR(&rest, &rest, &own);
    sched_setaffinity(0, sizeof(own), &own);
    pthread_setaffinity_np(thread, sizeof(rest), &rest);
}

int main(int argc, char **argv)
{
    pthread_t thread;

    manner = (int)truth_argument(argc, argv, 1, 0);
    omp_set_num_threads((int)truth_argument(argc, argv, 3, 1));
    pthread_create(&thread, NULL, serve, NULL);
    if (omp_get_max_threads() == 1)
        keep_apart(thread);
    for (int left = (int)truth_argument(argc, argv, 2, 1); left > 0; left--) {
#pragma omp parallel
        COMPUTE(4000000);
        run_job();
    }
    truth_print();
}
