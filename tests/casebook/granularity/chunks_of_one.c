/* Each trivial iteration is fetched from the runtime. */
#include <stdio.h>

#ifdef __clang__ /* libomp's chunks cost more */
#define SIZE 10
#else
#define SIZE 90
#endif
#define POINTS 200000

static double position[POINTS], velocity[POINTS];

int main(void)
{
    for (int step = 0; step < SIZE; step++) {
#ifdef FIXED
#pragma omp parallel for schedule(static)
#else
#pragma omp parallel for schedule(dynamic, 1) /* FAULT+2 */
#endif
        for (int i = 0; i < POINTS; i++) {
            velocity[i] += 0.01 * (i - position[i]);
            position[i] += 0.01 * velocity[i];
        }
    }
    printf("%g\n", position[POINTS / 2]);
}
