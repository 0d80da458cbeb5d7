/*
 * Two regions of one function. The argument multiplies the second one's time. -DFIRST_LINE=102
 * moves them down, as an edit would, so that the first region is on the second's old line.
 */
#include "truth.h"

#ifndef FIRST_LINE
#define FIRST_LINE 100
#endif

#line FIRST_LINE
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
