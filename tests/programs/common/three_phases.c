/*
 * Something for every view to show, one phase after the other: serial code, an imbalanced region
 * with an inlined function, and a contended critical section.
 */
#include <omp.h>

#include "truth.h"

#define ROUNDS 10

NOINLINE static void read_input(double seconds)
{
    BURN(seconds);
}

static inline __attribute__((always_inline)) void stencil(double seconds)
{
    BURN(seconds); /* the stencil's line */
}

NOINLINE static void relax_rows(double seconds)
{
    stencil(seconds); /* the stencil's call */
}

NOINLINE static void relax_boundary(double seconds)
{
    BURN(seconds);
}

NOINLINE static void solve(double seconds)
{
#pragma omp parallel /* solve's region */
    {
        relax_rows(seconds / 2);
        if (omp_get_thread_num() == 0)
            relax_boundary(seconds / 2);
        KEEP_FRAME();
    }
    KEEP_FRAME();
}

NOINLINE static void update_bins(double seconds)
{
    BURN(seconds);
}

NOINLINE static void tally(double seconds)
{
#pragma omp parallel
    for (int round = 0; round < ROUNDS; round++) {
#pragma omp critical(bins)
        update_bins(seconds / ROUNDS / omp_get_num_threads());
        BURN(seconds / ROUNDS / 20);
    }
    KEEP_FRAME();
}

int main(int argc, char **argv)
{
    double phase = truth_argument(argc, argv, 1, 0.2);

    /* Starts the workers, so that they idle through the first phase. */
#pragma omp parallel
    KEEP_FRAME();

    read_input(phase);
    for (int round = 0; round < ROUNDS; round++)
        solve(2 * phase / ROUNDS);
    tally(phase);
    return 0;
}
