/* Regions that are hard to tell apart: five in one function, and one that is only a tail call. */
#include "truth.h"

#define ROUNDS 10
#define UNIT_SECONDS 0.002

static NOINLINE void five_loops(void)
{
    TIMED("loop 1")
    {
#pragma omp parallel for /* loop 1 */
        for (int i = 0; i < 2; i++)
            BURN(1 * UNIT_SECONDS);
    }
    TIMED("loop 2")
    {
#pragma omp parallel for schedule(dynamic) /* loop 2 */
        for (int i = 0; i < 2; i++)
            BURN(2 * UNIT_SECONDS);
    }
    TIMED("loop 3")
    {
#pragma omp parallel for schedule(guided) /* loop 3 */
        for (int i = 0; i < 2; i++)
            BURN(3 * UNIT_SECONDS);
    }
    TIMED("loop 4")
    {
#pragma omp parallel for schedule(static, 1) /* loop 4 */
        for (int i = 0; i < 2; i++)
            BURN(4 * UNIT_SECONDS);
    }
    TIMED("loop 5")
    {
#pragma omp parallel for collapse(2) /* loop 5 */
        for (int i = 0; i < 2; i++) {
            for (int j = 0; j < 5; j++)
                BURN(UNIT_SECONDS);
        }
    }
}

static NOINLINE void kernel(void)
{
    BURN(5 * UNIT_SECONDS);
}

static NOINLINE void only_a_call(void)
{
#pragma omp parallel /* tail call */
    kernel();
}

int main(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        five_loops();
        TIMED("tail call") only_a_call();
    }
    truth_print();
    return 0;
}
