/* Two callers take turns at one function, whose frame is larger than any copy of the stack. */
#include "truth.h"

#define FRAME_BYTES (100 << 10)

static NOINLINE void with_large_frame(double seconds)
{
    char buffer[FRAME_BYTES];

    buffer[0] = 0;
    __asm__ volatile("" : : "r"(buffer) : "memory");
    BURN(seconds);
}

static NOINLINE void first(double seconds)
{
    with_large_frame(seconds);
    KEEP_FRAME();
}

static NOINLINE void second(double seconds)
{
    with_large_frame(seconds / 3);
    KEEP_FRAME();
}

static NOINLINE void shallow(double seconds)
{
    BURN(seconds / 2);
}

int main(void)
{
    unsigned seed = 1;

    for (double end = truth_now() + 1.5; truth_now() < end;) {
        double seconds = 0.03 + 0.03 * rand_r(&seed) / RAND_MAX;

        TIMED("first") first(seconds);
        TIMED("second") second(seconds);
        TIMED("shallow") shallow(seconds);
    }
    truth_print();
    return 0;
}
