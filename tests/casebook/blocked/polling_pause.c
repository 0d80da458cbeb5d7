/* Between steps the program sleeps, to give a monitor time to read its results. */
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#define SIZE 130
#define CELLS 400000

static double level[CELLS];

int main(void)
{
    for (int step = 0; step < SIZE; step++) {
#pragma omp parallel for
        for (int i = 0; i < CELLS; i++)
            level[i] = cos(level[i] + 1e-6 * i);
#ifndef FIXED
        usleep(2000); /* FAULT */
#endif
    }
    printf("%g\n", level[CELLS / 2]);
}
