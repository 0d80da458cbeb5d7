/* Three sweeps each fetch the same arrays from memory, where one would do. */
#include <stdio.h>

#define SIZE 160
#define CELLS 3000000

static double u[CELLS], v[CELLS];

int main(void)
{
#pragma omp parallel for
    for (int i = 0; i < CELLS; i++)
        u[i] = v[i] = 1.0 / (1 + i);
    for (int step = 0; step < SIZE; step++) {
#ifdef FIXED
#pragma omp parallel for simd
        for (int i = 0; i < CELLS; i++) {
            u[i] += 0.5 * (1 - v[i]);
            v[i] += 0.1 * u[i];
            u[i] -= 0.5 * v[i];
        }
#else
#pragma omp parallel for simd
        for (int i = 0; i < CELLS; i++)
            u[i] += 0.5 * (1 - v[i]);
#pragma omp parallel for simd
        for (int i = 0; i < CELLS; i++)
            v[i] += 0.1 * u[i];
#pragma omp parallel for simd
        for (int i = 0; i < CELLS; i++)
            u[i] -= 0.5 * v[i];
#endif
    }
    printf("%g\n", u[CELLS / 2]);
}
