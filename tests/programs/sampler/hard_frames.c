/*
 * Frames that defeat simple unwinders, each inside a region.
 * Arguments: "huge", "realigned" or a depth of recursion; the run's length in seconds.
 */
#include "truth.h"

#define HUGE_FRAME_BYTES (100 * 1024)
#define LANES 64

static NOINLINE void leaf(const void *keep_alive)
{
    __asm__ volatile("" : : "r"(keep_alive) : "memory");
    BURN(0.002);
}

static NOINLINE void huge(void)
{
    char buffer[HUGE_FRAME_BYTES];

    buffer[0] = 0;
    leaf(buffer);
    KEEP_FRAME();
}

/*
 * An over-aligned local beside one of variable size makes gcc reach the caller's frame through a
 * pointer that it saves. The call is short, so many samples fall in its prologue and epilogue.
 */
static NOINLINE double realigned_step(int count, double seed)
{
    _Alignas(64) double fixed[LANES];
    double variable[count];

    for (int i = 0; i < count; i++)
        variable[i] = fixed[i] = seed * i;
    __asm__ volatile("" : : "r"(fixed), "r"(variable) : "memory");
    return fixed[1] + variable[1];
}

static NOINLINE void realigned(int count)
{
    _Alignas(64) double sums[LANES] = {0};
    double variable[count];

    for (int i = 0; i < 200000; i++)
        sums[i % LANES] += realigned_step(count, i);
    variable[0] = sums[0];
    leaf(variable);
    __asm__ volatile("" : : "r"(sums) : "memory");
}

static NOINLINE void descend(int depth)
{
    if (depth > 1)
        descend(depth - 1);
    else
        leaf(NULL);
    KEEP_FRAME();
}

int main(int argc, char **argv)
{
    const char *shape = argc > 1 ? argv[1] : "huge";
    double end = truth_now() + truth_argument(argc, argv, 2, 0.3);

    while (truth_now() < end) {
#pragma omp parallel
        {
            if (strcmp(shape, "huge") == 0)
                huge();
            else if (strcmp(shape, "realigned") == 0)
                realigned(argc + 1);
            else
                descend((int)strtol(shape, NULL, 10));
            KEEP_FRAME();
        }
    }
    return 0;
}
