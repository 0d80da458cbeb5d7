/*
 * The main thread sleeps, and is then kept from its CPU by a busy thread of higher priority.
 * Arguments: the run's length, and that of one sleep and of one wait for the CPU, in seconds.
 */
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>

#include "truth.h"

static pthread_barrier_t round_starts;
static double step;
static double alarm_time;

static void sleep_until(double time)
{
    struct timespec until = {(time_t)time, (long)((time - (double)(time_t)time) * 1e9)};

    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

static void *hog(void *unused)
{
    if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 1}))
        abort();
    for (;;) {
        pthread_barrier_wait(&round_starts);
        sleep_until(alarm_time - step / 4);
        while (truth_now() < alarm_time + step)
            continue;
    }
    return unused;
}

static NOINLINE void oversleep(void)
{
    truth_add("asleep", alarm_time - truth_now());
    sleep_until(alarm_time);
    truth_add("queued", truth_now() - alarm_time);
}

int main(int argc, char **argv)
{
    double end = truth_now() + truth_argument(argc, argv, 1, 1);
    pthread_t thread;
    cpu_set_t cpu;

    step = truth_argument(argc, argv, 2, 0.01);
    prctl(PR_SET_TIMERSLACK, 1);
    CPU_ZERO(&cpu);
    CPU_SET(sched_getcpu(), &cpu);
    sched_setaffinity(0, sizeof(cpu), &cpu);
    pthread_barrier_init(&round_starts, NULL, 2);
    pthread_create(&thread, NULL, hog, NULL);
    while (truth_now() < end) {
        alarm_time = truth_now() + step;
        pthread_barrier_wait(&round_starts);
        oversleep();
    }
    truth_print();
    return 0;
}
