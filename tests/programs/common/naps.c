/* Alternates a region with a sleep of the primary thread. Argument: the run's length in seconds. */
#include "truth.h"

static NOINLINE void nap(void)
{
    truth_sleep(0.06);
    KEEP_FRAME();
}

static NOINLINE void work(void)
{
#pragma omp parallel
    BURN(0.04);
    KEEP_FRAME();
}

int main(int argc, char **argv)
{
    double end = truth_now() + truth_argument(argc, argv, 1, 1);

    while (truth_now() < end) {
        TIMED("work") work();
        TIMED("nap") nap();
    }
    truth_print();
    return 0;
}
