/* With chunks of one, both threads write every line of the array. No one line is hot. */
#include <stdio.h>

#define SIZE 12000
#define CELLS 50000

static double concentration[CELLS];

int main(void)
{
    for (int step = 0; step < SIZE; step++) {
#ifdef FIXED
#pragma omp parallel for schedule(static)
#else
#pragma omp parallel for schedule(static, 1) /* FAULT+3 */
#endif
        for (int i = 0; i < CELLS; i++)
            concentration[i] = 0.999 * concentration[i] + 1e-6 * i;
    }
    printf("%g\n", concentration[CELLS / 2]);
}
