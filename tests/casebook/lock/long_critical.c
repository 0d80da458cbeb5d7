/* Each element's integral is computed inside the critical section that adds it. */
#include <math.h>
#include <stdio.h>

#define SIZE 7800
#define NODES 64

static double load[NODES];

static double integral(int element, int points)
{
    double sum = 0;
    for (int k = 0; k < points; k++) /* FAULT+1 */
        sum += cos(1e-4 * (element % 100 + k));
    return sum / points;
}

int main(void)
{
#pragma omp parallel for
    for (int element = 0; element < SIZE; element++) {
        double weight = integral(element, 1000);
#ifdef FIXED
        double source = integral(element + 1, 8000);
#pragma omp critical
        load[element % NODES] += weight * source;
#else
#pragma omp critical /* FAULT+1 */
        load[element % NODES] += weight * integral(element + 1, 8000);
#endif
    }
    printf("%g\n", load[0]);
}
