/* The schedule is dynamic, but one chunk holds most of the rays. */
#include <math.h>
#include <stdio.h>

#define SIZE 100
#define RAYS 600

static double depth[RAYS];

static void trace(double opacity)
{
#ifdef FIXED
#pragma omp parallel for schedule(dynamic, 8)
#else
#pragma omp parallel for schedule(dynamic, 512) /* FAULT+2 */
#endif
    for (int ray = 0; ray < RAYS; ray++) {
        double sum = 0;
        for (int k = 0; k < 2000; k++)
            sum += exp(-opacity * 1e-6 * ray * k);
        depth[ray] += sum;
    }
}

int main(void)
{
    for (int band = 0; band < SIZE; band++)
        trace(1 + 0.01 * band);
    printf("%g\n", depth[RAYS / 2]);
}
