/* Built twice, with -DNAME and -DFRAME_BYTES: the code is at the same offsets, the frames differ.
 */
#include "truth.h"

#ifndef FRAME_BYTES
#define FRAME_BYTES 1000
#endif

static NOINLINE double NAME(long steps)
{
    double seconds = 0;

#pragma omp parallel num_threads(2) reduction(+ : seconds)
    {
        volatile char frame[FRAME_BYTES];

        frame[0] = 0;
        seconds -= truth_now();
        COMPUTE(steps);
        seconds += truth_now();
    }
    return seconds;
}

/* Returns the threads' time at work. */
double take_turn(long steps)
{
    double seconds = NAME(steps);

    KEEP_FRAME();
    return seconds;
}
