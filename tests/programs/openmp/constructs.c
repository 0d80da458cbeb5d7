/* Each function makes one thread wait in one kind of construct, and is accounted by itself. */
#include <omp.h>

#include "account.h"

#define UNIT 0.004

static volatile long sink;

NOINLINE static void join_barrier(void)
{
    WITH_TEAM
#pragma omp parallel
    {
        team_enter(&team);
        WORK(UNIT * (1 + 2 * omp_get_thread_num()));
    }
}

NOINLINE static void explicit_barrier(void)
{
    WITH_TEAM
#pragma omp parallel
    {
        team_enter(&team);
        WORK(UNIT * 2 * (1 - omp_get_thread_num()));
#pragma omp barrier
        WORK(UNIT);
    }
}

NOINLINE static void loop_barriers(void)
{
    WITH_TEAM
#pragma omp parallel
    {
        team_enter(&team);
#pragma omp for schedule(static)
        for (int i = 0; i < 2; i++)
            WORK(UNIT * i);
#pragma omp for schedule(dynamic)
        for (int i = 0; i < 2; i++)
            WORK(UNIT * i);
        WORK(UNIT);
    }
}

NOINLINE static void reduction_barrier(void)
{
    long sum = 0;

    WITH_TEAM
#pragma omp parallel
    {
        team_enter(&team);
#pragma omp for reduction(+ : sum)
        for (int i = 0; i < 2; i++) {
            WORK(UNIT * 2 * i);
            sum += i;
        }
        WORK(UNIT);
    }
    sink = sum;
}

NOINLINE static void sections_barrier(void)
{
    WITH_TEAM
#pragma omp parallel
    {
        team_enter(&team);
#pragma omp sections
        {
#pragma omp section
            WORK(UNIT * 2);
#pragma omp section
            WORK(UNIT / 2);
        }
        WORK(UNIT);
    }
}

NOINLINE static void single_barriers(void)
{
    WITH_TEAM
#pragma omp parallel
    {
        long value = 0;

        team_enter(&team);
#pragma omp single
        WORK(UNIT);
#pragma omp single copyprivate(value)
        {
            WORK(UNIT);
            value = sink;
        }
        WORK(UNIT + (double)value * 1e-9);
    }
}

NOINLINE static void cancellable_barrier(void)
{
    WITH_TEAM
#pragma omp parallel
    {
        team_enter(&team);
        WORK(UNIT * 2 * omp_get_thread_num());
#pragma omp cancel parallel if (sink < 0)
#pragma omp barrier
        WORK(UNIT);
    }
}

/* Makes sure that the other thread runs the task, so that this one has to wait for it. */
NOINLINE static void hand_over_a_task(int *started)
{
#pragma omp task /* the task that is handed over */
    {
        __atomic_store_n(started, 1, __ATOMIC_RELEASE);
        WORK(UNIT * 2);
    }
    WORK_UNTIL(*started);
}

NOINLINE static void taskwait(void)
{
    int started = 0;

    WITH_TEAM
#pragma omp parallel
    {
        team_enter(&team);
#pragma omp master
        {
            hand_over_a_task(&started);
            IN_STATE(TASKWAIT){
#pragma omp taskwait
            } WORK(UNIT);
        }
    }
}

NOINLINE static void taskgroup(void)
{
    int started = 0;

    WITH_TEAM
#pragma omp parallel
    {
        team_enter(&team);
#pragma omp master
        {
            IN_STATE(TASKWAIT)
            {
#pragma omp taskgroup
                hand_over_a_task(&started);
            }
            WORK(UNIT);
        }
    }
}

NOINLINE static void tasks_in_a_barrier(void)
{
    WITH_TEAM
#pragma omp parallel
    {
        team_enter(&team);
#pragma omp single
        for (int i = 0; i < 5; i++) {
#pragma omp task /* the tasks in a barrier */
            WORK(UNIT);
        }
        WORK(UNIT / 4);
    }
}

NOINLINE static void untied_tasks(void)
{
    WITH_TEAM
#pragma omp parallel
    {
        team_enter(&team);
#pragma omp single nowait
        for (int i = 0; i < 3; i++) {
#pragma omp task untied /* the untied tasks */
            {
                WORK(UNIT);
#pragma omp taskyield
                WORK(UNIT / 2);
            }
        }
    }
}

NOINLINE static void taskloop(void)
{
    WITH_TEAM
#pragma omp parallel
    {
        team_enter(&team);
#pragma omp master
        IN_STATE(TASKWAIT)
        {
#pragma omp taskloop num_tasks(3) /* the taskloop */
            for (int i = 0; i < 3; i++)
                WORK(UNIT * (i == 1 ? 3 : 0.5));
        }
    }
}

#define RUN(construct)                           \
    for (int round = 0; round < rounds; round++) \
        construct();                             \
    account_print(#construct)

int main(int argc, char **argv)
{
    int rounds = (int)truth_argument(argc, argv, 1, 1);

#pragma omp parallel
    sink = 0;
    RUN(join_barrier);
    RUN(explicit_barrier);
    RUN(loop_barriers);
    RUN(reduction_barrier);
    RUN(sections_barrier);
    RUN(single_barriers);
    RUN(cancellable_barrier);
    RUN(taskwait);
    RUN(taskgroup);
    RUN(tasks_in_a_barrier);
    RUN(untied_tasks);
    RUN(taskloop);
    return 0;
}
