/* Each parallel step is followed by a sum that one thread takes. */
#include <math.h>
#include <stdio.h>

#define SIZE 220
#define CELLS 100000

static double density[CELLS];

static void react(double rate)
{
#pragma omp parallel for
    for (int i = 0; i < CELLS; i++)
        density[i] = 0.5 * density[i] + exp(-rate * i / CELLS);
}

static double entropy(void)
{
    double sum = 0;
#ifdef FIXED
#pragma omp parallel for reduction(+ : sum)
#endif
    for (int i = 0; i < CELLS; i++) /* FAULT+1 */
        sum -= density[i] * log(density[i]) + pow(density[i], 1.4);
    return sum;
}

int main(void)
{
    double total = 0;
    for (int step = 0; step < SIZE; step++) {
        react(1 + step * 1e-3);
        total += entropy();
    }
    printf("%g\n", total);
}
