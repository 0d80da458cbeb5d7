/* The potential of each charge from those before it: later rows are longer. */
#include <math.h>
#include <stdio.h>

#define SIZE 15
#define CHARGES 4000

static double x[CHARGES], potential[CHARGES];

static void sum_pairs(double screening)
{
#ifdef FIXED
#pragma omp parallel for schedule(dynamic, 16)
#else
#pragma omp parallel for /* FAULT+2 */
#endif
    for (int i = 0; i < CHARGES; i++) {
        double sum = 0;
        for (int j = 0; j < i; j++)
            sum += exp(screening * (x[j] - x[i])) / (x[i] - x[j]);
        potential[i] += sum;
    }
}

int main(void)
{
    for (int i = 0; i < CHARGES; i++)
        x[i] = i * 1e-3;
    for (int step = 0; step < SIZE; step++)
        sum_pairs(1 + step * 0.01);
    printf("%g\n", potential[CHARGES / 2]);
}
