/* Serial code, and a loop with a critical section in it. It times what no larger team can share. */
#include "truth.h"

#define ROUNDS 20
#define ITERATIONS 10
#define UNIT 0.0005

NOINLINE static void prepare(void)
{
    TIMED("serial") BURN(UNIT * ITERATIONS);
}

NOINLINE static void update(void)
{
    TIMED("held") BURN(3 * UNIT);
}

NOINLINE static void solve(void)
{
#pragma omp parallel for
    for (int i = 0; i < ITERATIONS; i++) {
        BURN(2 * UNIT);
#pragma omp critical /* the section */
        update();
        KEEP_FRAME();
    }
}

int main(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        prepare();
        solve();
    }
    truth_print();
    return 0;
}
