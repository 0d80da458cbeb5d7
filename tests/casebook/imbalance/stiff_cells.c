/* Of a region's three loops, the second is uneven: the hot cells need more substeps. */
#include <math.h>
#include <stdio.h>

#define SIZE 130
#define CELLS 40000

static double temperature[CELLS], fuel[CELLS], pressure[CELLS];

int main(void)
{
#pragma omp parallel
    for (int step = 0; step < SIZE; step++) {
#pragma omp for
        for (int i = 0; i < CELLS; i++)
            temperature[i] = 1 + 4 * exp(-8.0 * i / CELLS) + 0.01 * sin(step + i);
#ifdef FIXED
#pragma omp for schedule(dynamic, 200)
#else
#pragma omp for /* FAULT+2 */
#endif
        for (int i = 0; i < CELLS; i++) {
            int substeps = temperature[i] > 1.2 ? 16 : 1;
            for (int k = 0; k < substeps; k++)
                fuel[i] += exp(-fuel[i] / temperature[i]) / substeps;
        }
#pragma omp for
        for (int i = 0; i < CELLS; i++)
            pressure[i] = pow(temperature[i], 1.4) * fuel[i];
    }
    printf("%g\n", pressure[CELLS / 2]);
}
