/* Thousands of regions of about 200 microseconds. */
#include <math.h>
#include <stdio.h>

#define SIZE 2300
#define NEURONS 60000

static double voltage[NEURONS];

int main(void)
{
    for (int step = 0; step < SIZE; step++) {
#pragma omp parallel for
        for (int i = 0; i < NEURONS; i++)
            voltage[i] = 1 / (1 + exp(voltage[i] - 1e-5 * i));
    }
    printf("%g\n", voltage[NEURONS / 2]);
}
