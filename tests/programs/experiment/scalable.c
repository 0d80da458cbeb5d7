/*
 * Serial code, a loop that the team shares, and a region whose work every thread repeats.
 * Arguments: the seconds of each on one thread, and perhaps a number of threads to use instead of
 * OMP_NUM_THREADS.
 */
#include <omp.h>

#include "truth.h"

#define ITERATIONS 40

NOINLINE static void prepare(double seconds)
{
    TIMED("serial") BURN(seconds);
}

NOINLINE static void share(double seconds)
{
#pragma omp parallel for schedule(dynamic)
    for (int i = 0; i < ITERATIONS; i++)
        BURN(seconds / ITERATIONS);
}

NOINLINE static void repeat(double seconds)
{
#pragma omp parallel /* every thread repeats it */
    TIMED("repeated") BURN(seconds);
}

int main(int argc, char **argv)
{
    if (argc > 4)
        omp_set_num_threads((int)truth_argument(argc, argv, 4, 1));
    prepare(truth_argument(argc, argv, 1, 0));
    share(truth_argument(argc, argv, 2, 0));
    repeat(truth_argument(argc, argv, 3, 0));
    truth_print();
    return 0;
}
