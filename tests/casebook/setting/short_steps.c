/* Regions of some tens of microseconds: sound while waiting threads spin on CPUs of their own. */
#include <math.h>
#include <stdio.h>

#define SIZE 8000
#define CELLS 8000

static double wave[CELLS];

int main(void)
{
    for (int step = 0; step < SIZE; step++) {
#pragma omp parallel for
        for (int i = 0; i < CELLS; i++)
            wave[i] = exp(-wave[i] - 1e-4 * i);
    }
    printf("%g\n", wave[CELLS / 2]);
}
