/*
 * A workload with known faults, for two threads: a serial step, then a region that one thread
 * leaves early. tests/e2e/harness/lopsided.py checks a profile against it.
 */
#pragma once

#include <omp.h>

#include "truth.h"

/* About a millisecond. Work, not time, so that a stalled machine stalls inside these functions. */
#define LOPSIDED_UNIT 1000000

/*
 * These return the time at which they began. Interrupts tend to land just after the clock is read,
 * so the start is read inside the function, and the end outside it.
 */
static NOINLINE double prepare(void)
{
    double start = truth_now();

    COMPUTE(2 * LOPSIDED_UNIT);
    return start;
}

static NOINLINE double heavy(void)
{
    double start = truth_now();

    COMPUTE(4 * LOPSIDED_UNIT);
    return start;
}

static NOINLINE double light(void)
{
    double start = truth_now();

    COMPUTE(LOPSIDED_UNIT);
    return start;
}

static NOINLINE void solve(void)
{
    double starts[2];
    double ends[2];

#pragma omp parallel num_threads(2) /* the lopsided region */
    {
        int thread = omp_get_thread_num();

        starts[thread] = thread == 0 ? light() : heavy();
        ends[thread] = truth_now();
    }
    truth_add("light", ends[0] - starts[0]);
    truth_add("heavy", ends[1] - starts[1]);
    if (ends[1] > ends[0])
        truth_add("waited for heavy", ends[1] - (starts[1] > ends[0] ? starts[1] : ends[0]));
}

/* Returns after at least one step. */
static NOINLINE void lopsided(double seconds)
{
    omp_set_num_threads(omp_get_max_threads()); /* starts the runtime */

    double end = truth_now() + seconds;
    do {
        TIMED("solve") solve();
        double start = prepare();
        truth_add("prepare", truth_now() - start);
        truth_add("steps", 1);
    } while (truth_now() < end);
}
