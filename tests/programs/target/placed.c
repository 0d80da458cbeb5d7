/*
 * placed HOPS SECONDS: the worker moves itself between the first two allowed CPUs that often, and
 * the primary thread stays where it was started. Each prints what the kernel says of its CPUs.
 * The seconds include the hops, so that in a merge neither of two runs is a brief bystander.
 */
#include <math.h>
#include <omp.h>
#include <sched.h>
#include <unistd.h>

#include "truth.h"

static void bind_to_allowed_cpu(const cpu_set_t *allowed, int index)
{
    cpu_set_t one;

    CPU_ZERO(&one);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, allowed) && index-- == 0)
            CPU_SET(cpu, &one);
    }
    sched_setaffinity(0, sizeof(one), &one);
}

int main(int argc, char **argv)
{
    int hops = (int)truth_argument(argc, argv, 1, 0);
    double end = truth_now() + truth_argument(argc, argv, 2, 0.5);

#pragma omp parallel
    {
        cpu_set_t allowed;
        int moves = 0;
        int cpu = sched_getcpu();

        sched_getaffinity(0, sizeof(allowed), &allowed);
        for (int hop = 0; hop < hops && omp_get_thread_num() == 1; hop++) {
            bind_to_allowed_cpu(&allowed, hop % 2);
            moves += sched_getcpu() != cpu;
            cpu = sched_getcpu();
            BURN(0.003);
        }
        BURN(fmax(end - truth_now(), 0.001));
        printf("thread %d %d %d %d\n", omp_get_thread_num(), gettid(), sched_getcpu(), moves);
    }
    return 0;
}
