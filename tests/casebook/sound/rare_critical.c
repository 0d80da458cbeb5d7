/* A search that enters its critical section only when a thread beats its own best. */
#include <math.h>
#include <stdio.h>

#define SIZE 82000000

int main(void)
{
    double best = INFINITY;
#pragma omp parallel
    {
        double own_best = INFINITY;
#pragma omp for
        for (long i = 0; i < SIZE; i++) {
            double x = (i * 2654435761 & 0xffffff) * 1e-6;
            double cost = x * x / 40 + cos(3 * x);
            if (cost < own_best) {
                own_best = cost;
#pragma omp critical
                best = fmin(best, cost);
            }
        }
    }
    printf("%g\n", best);
}
