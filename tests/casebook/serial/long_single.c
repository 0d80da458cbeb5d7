/* Inside the region, one thread updates all the coefficients while the others wait. */
#include <math.h>
#include <stdio.h>

#define SIZE 300
#define CELLS 100000

static double heat[CELLS], conductivity[CELLS];

int main(void)
{
#pragma omp parallel
    for (int step = 0; step < SIZE; step++) {
#ifdef FIXED
#pragma omp for
#else
#pragma omp single /* FAULT+3 */
#endif
        for (int i = 0; i < CELLS; i++)
            conductivity[i] = pow(1.5 + heat[i], 2.5);
#pragma omp for
        for (int i = 0; i < CELLS; i++)
            heat[i] = exp(-conductivity[i] * i / CELLS);
    }
    printf("%g\n", heat[CELLS / 2]);
}
