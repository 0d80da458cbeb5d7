/* Regions whose fork, or whose body, the optimizer has taken off the stack or merged away. */
#include "truth.h"

#define ROUNDS 40

static NOINLINE void kernel(void)
{
    BURN(0.002);
}

static NOINLINE void either(bool first)
{
    /* NOLINTNEXTLINE(bugprone-branch-clone): it does not look inside regions */
    if (first) {
#pragma omp parallel /* taken */
        BURN(0.002);
    } else {
#pragma omp parallel
        BURN(0.003);
    }
}

static NOINLINE void serialized(bool in_parallel)
{
#pragma omp parallel if (in_parallel) /* serialized */
    kernel();
    KEEP_FRAME();
}

static NOINLINE void inner(void)
{
#pragma omp parallel /* inner */
    BURN(0.002);
}

static NOINLINE void outer(void)
{
#pragma omp parallel
    inner();
    KEEP_FRAME();
}

int main(int argc, char **argv)
{
    (void)argv;
    for (int round = 0; round < ROUNDS; round++) {
        either(argc == 1);
        serialized(argc > 1);
        outer();
    }
    return 0;
}
