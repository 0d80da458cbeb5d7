/* Quadrature by bisection, with tasks down to the last interval. */
#include <math.h>
#include <stdio.h>

#define SIZE 10

static double integrate(double from, double to, int levels)
{
    double middle = (from + to) / 2, left, right;
    if (levels == 0)
        return (to - from) * sin(middle) * exp(-middle);
#ifdef FIXED
    if (levels < 10)
        return integrate(from, middle, levels - 1) + integrate(middle, to, levels - 1);
#endif
#pragma omp task shared(left) /* FAULT+4 */
    left = integrate(from, middle, levels - 1);
#pragma omp task shared(right)
    right = integrate(middle, to, levels - 1);
#pragma omp taskwait
    return left + right;
}

int main(void)
{
    double total = 0;
    for (int limit = 1; limit <= SIZE; limit++) {
#pragma omp parallel /* FAULT+1 */
#pragma omp single
        total += integrate(0, limit, 17);
    }
    printf("%g\n", total);
}
