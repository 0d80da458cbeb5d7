/*
 * One region, entered from two functions in a 3:1 ratio. The workers time their part in it.
 * Arguments: the region's length and the run's, in seconds.
 */
#include <math.h>
#include <omp.h>

#include "truth.h"

static uint64_t region_steps;
static const char *caller;

static NOINLINE void solve(void)
{
#pragma omp parallel
    {
        double start = truth_now();

        COMPUTE(region_steps);
        if (omp_get_thread_num() > 0)
            truth_add(caller, truth_now() - start);
    }
    KEEP_FRAME();
}

static NOINLINE void often(void)
{
    caller = "often";
    solve();
    KEEP_FRAME();
}

static NOINLINE void seldom(void)
{
    caller = "seldom";
    solve();
    KEEP_FRAME();
}

static uint64_t steps_for(double seconds)
{
    const int trial_steps = 100000;
    double fastest = 1;

    for (int trial = 0; trial < 5; trial++) {
        double start = truth_now();

        COMPUTE(trial_steps);
        fastest = fmin(fastest, truth_now() - start);
    }
    return (uint64_t)(trial_steps * seconds / fastest);
}

int main(int argc, char **argv)
{
    double end = truth_now() + truth_argument(argc, argv, 2, 0.5);
    unsigned seed = 1;

    region_steps = steps_for(truth_argument(argc, argv, 1, 0.005));
    /* In random order, as a fixed cycle could fall into step with the sampling. */
    while (truth_now() < end) {
        if (rand_r(&seed) % 4)
            often();
        else
            seldom();
    }
    truth_print();
    return 0;
}
