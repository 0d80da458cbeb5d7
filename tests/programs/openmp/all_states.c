/*
 * Passes through every state, over and over.
 * Arguments: the seconds to run for, and the length of the shortest region.
 */
#include <omp.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "account.h"

/* Of a much shorter sleep, a good part is the system call, which is work. */
#define SHORTEST_SLEEP 0.005

NOINLINE static void serial_compute(double seconds)
{
    TIMED("serial_compute") WORK(seconds);
}

NOINLINE static void serial_sleep(double seconds)
{
    TIMED("serial_sleep") IN_STATE(BLOCKED) truth_sleep(seconds);
}

NOINLINE static void serial_read(int timer, double seconds)
{
    struct itimerspec once = {.it_value.tv_nsec = (long)(seconds * 1e9)};
    uint64_t expirations;

    timerfd_settime(timer, 0, &once, NULL);
    TIMED("serial_read") IN_STATE(BLOCKED)
    {
        if (read(timer, &expirations, sizeof(expirations)) < 0)
            abort();
    }
}

NOINLINE static void straggler(double seconds)
{
    WORK(seconds);
}

NOINLINE static void uneven(double seconds)
{
    WITH_TEAM
#pragma omp parallel
    {
        team_enter(&team);
        WORK(seconds / 4);
        if (omp_get_thread_num() == 1) {
            TIMED("straggler") straggler(seconds * 3 / 4);
        }
    }
}

NOINLINE static void contended(double seconds)
{
    WITH_TEAM
#pragma omp parallel
    {
        team_enter(&team);
        IN_STATE(LOCK)
        {
#pragma omp critical
            WORK(seconds);
        }
    }
}

NOINLINE static void delegated(double seconds)
{
    int started = 0;

    WITH_TEAM
#pragma omp parallel
    {
        team_enter(&team);
#pragma omp master
        {
#pragma omp task shared(started)
            {
                __atomic_store_n(&started, 1, __ATOMIC_RELEASE);
                WORK(seconds);
            }
            WORK_UNTIL(started);
            IN_STATE(TASKWAIT)
            {
#pragma omp taskwait
            }
        }
    }
}

int main(int argc, char **argv)
{
    double start = truth_now();
    double duration = truth_argument(argc, argv, 1, 1);
    double shortest = truth_argument(argc, argv, 2, 0.005);
    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    double workers_start = 0;
    double sleep_due = 0;

#pragma omp parallel
    if (omp_get_thread_num() == 1)
        workers_start = truth_now();
    truth_ready();
    while (truth_now() < start + duration) {
        /* Rounds of one length could keep in step with the ticks. */
        double unit = shortest * (1 + drand48() / 2);

        serial_compute(unit);
        uneven(2 * unit);
        contended(unit);
        delegated(unit);
        sleep_due += unit;
        if (sleep_due >= SHORTEST_SLEEP) {
            serial_sleep(sleep_due / 2);
            serial_read(timer, sleep_due / 4);
            sleep_due = 0;
        }
    }
    truth_add("primary_life", truth_now() - start);
    truth_add("worker_life", truth_now() - workers_start);
    account_print("all");
    truth_print();
    return 0;
}
