/* Four short loops over the same oscillators each end in a barrier that they do not need. */
#include <stdio.h>

#define SIZE 210000
#define MODES 256

static _Alignas(64) double x[MODES], v[MODES], force[MODES], energy[MODES];

int main(void)
{
#pragma omp parallel /* FAULT */
    for (int step = 0; step < SIZE; step++) {
#ifdef FIXED
#pragma omp for schedule(static) nowait
        for (int i = 0; i < MODES; i++) {
            force[i] = 1 - (i + 1) * x[i];
            v[i] += 1e-3 * force[i];
            x[i] += 1e-3 * v[i];
            energy[i] += v[i] * v[i];
        }
#else
#pragma omp for schedule(static) /* FAULT+11 */
        for (int i = 0; i < MODES; i++)
            force[i] = 1 - (i + 1) * x[i];
#pragma omp for schedule(static)
        for (int i = 0; i < MODES; i++)
            v[i] += 1e-3 * force[i];
#pragma omp for schedule(static)
        for (int i = 0; i < MODES; i++)
            x[i] += 1e-3 * v[i];
#pragma omp for schedule(static)
        for (int i = 0; i < MODES; i++)
            energy[i] += v[i] * v[i];
#endif
    }
    printf("%g\n", energy[MODES / 2]);
}
