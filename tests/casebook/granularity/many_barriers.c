/* Four short loops over the same oscillators each end in a barrier that they do not need. */
#include <stdio.h>

#define SIZE 210000
#define MODES 256

static _Alignas(64) double x[MODES], v[MODES], force[MODES], energy[MODES];

#ifdef FIXED
#define ENDING nowait
#else
#define ENDING
#endif

int main(void)
{
#pragma omp parallel /* FAULT+13 */
    for (int step = 0; step < SIZE; step++) {
#pragma omp for schedule(static) ENDING
        for (int i = 0; i < MODES; i++)
            force[i] = 1 - (i + 1) * x[i];
#pragma omp for schedule(static) ENDING
        for (int i = 0; i < MODES; i++)
            v[i] += 1e-3 * force[i];
#pragma omp for schedule(static) ENDING
        for (int i = 0; i < MODES; i++)
            x[i] += 1e-3 * v[i];
#pragma omp for schedule(static) ENDING
        for (int i = 0; i < MODES; i++)
            energy[i] += v[i] * v[i];
    }
    printf("%g\n", energy[MODES / 2]);
}
