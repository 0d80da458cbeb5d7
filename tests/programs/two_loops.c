/*
 * Two regions of one function. The argument multiplies the second one's time. With -DMOVED, all
 * lines are further down, as after an edit, so that the first region is on the second's old line.
 */
#include "truth.h"

#ifdef MOVED
#line 102
#else
#line 100
#endif
static NOINLINE void step(double factor)
{
#pragma omp parallel
    BURN(0.0031);
#pragma omp parallel
    BURN(0.0023 * factor);
    KEEP_FRAME();
}

int main(int argc, char **argv)
{
    for (int i = 0; i < 100; i++)
        step(truth_argument(argc, argv, 1, 1));
    return 0;
}
