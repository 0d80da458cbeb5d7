/* solver SECONDS: a region with the variety of a real one: 256 stacks, barriers and a lock. */
#include <omp.h>

#include "truth.h"

#define STEPS 200

static NOINLINE void relax(int steps)
{
    COMPUTE(steps);
    COMPUTE(steps);
    COMPUTE(steps);
    COMPUTE(steps);
}

static NOINLINE void sweep(int steps)
{
    relax(steps);
    relax(steps);
    relax(steps);
    relax(steps);
    KEEP_FRAME();
}

static NOINLINE void smooth(int steps)
{
    sweep(steps);
    sweep(steps);
    sweep(steps);
    sweep(steps);
    KEEP_FRAME();
}

static NOINLINE void cycle(int steps)
{
    smooth(steps);
    smooth(steps);
    smooth(steps);
    smooth(steps);
    KEEP_FRAME();
}

int main(int argc, char **argv)
{
    double end = truth_now() + truth_argument(argc, argv, 1, 1);
    bool is_over = false;

#pragma omp parallel
    for (int round = 0; !is_over; round++) {
        cycle(STEPS + (round + omp_get_thread_num()) % 2 * STEPS / 10);
#pragma omp critical
        relax(10 * STEPS);
#pragma omp barrier
#pragma omp single
        is_over = truth_now() > end;
    }
    return 0;
}
