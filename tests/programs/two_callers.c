/*
 * One region, entered from two functions in a 3:1 ratio.
 * Arguments: the region's length and the run's, in seconds.
 */
#include "truth.h"

static double region_seconds;

static NOINLINE void solve(void)
{
#pragma omp parallel
    BURN(region_seconds);
    KEEP_FRAME();
}

static NOINLINE void often(void)
{
    solve();
    KEEP_FRAME();
}

static NOINLINE void seldom(void)
{
    solve();
    KEEP_FRAME();
}

int main(int argc, char **argv)
{
    double end = truth_now() + truth_argument(argc, argv, 2, 0.5);
    unsigned seed = 1;

    region_seconds = truth_argument(argc, argv, 1, 0.005);
    /* In random order, as a fixed cycle could fall into step with the sampling. */
    while (truth_now() < end) {
        if (rand_r(&seed) % 4) {
            TIMED("often") often();
        } else {
            TIMED("seldom") seldom();
        }
    }
    truth_print();
    return 0;
}
