/* set_up_and_solve [SECONDS]: a serial set-up and a lopsided solver, with long names. */
#include <omp.h>

#include "truth.h"

namespace numerics
{

template <typename Value, typename Index, int Dimensions, bool IsPeriodic, typename Allocator>
struct CartesianGrid {
    NOINLINE static void fill(double seconds)
    {
        BURN(seconds);
    }

    NOINLINE static void relax(double seconds)
    {
        KEEP_FRAME();
        BURN(seconds); /* the relaxation */
    }
};

} // namespace numerics

using Grid = numerics::CartesianGrid<long double, unsigned long, 3, true, unsigned char>;

NOINLINE void start(double seconds)
{
    BURN(seconds); /* the serial start */
}

NOINLINE void sweep(double seconds)
{
#pragma omp parallel num_threads(2) /* the sweep */
    {
#pragma omp for
        for (int half = 0; half < 2; half++)
            TIMED(half ? "long half" : "short half") Grid::relax(half ? seconds : seconds / 4);
        KEEP_FRAME();
    }
    KEEP_FRAME();
}

NOINLINE void solve(double seconds)
{
    for (int step = 0; step < 4; step++)
        sweep(seconds / 4);
    KEEP_FRAME();
}

int main(int argc, char **argv)
{
    double seconds = truth_argument(argc, argv, 1, 0.2);

    start(seconds);
    for (int round = 0; round < 2; round++) {
        Grid::fill(seconds / 4);
        TIMED("solve") solve(seconds / 2);
    }
    truth_print();
}
