/* Inside the region, one thread forces the log to disk at every step. */
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#define SIZE 1000
#define CELLS 60000

static double level[CELLS];

int main(void)
{
    FILE *journal = tmpfile();
    if (!journal)
        return 1;
#pragma omp parallel
    for (int step = 0; step < SIZE; step++) {
#pragma omp for
        for (int i = 0; i < CELLS; i++)
            level[i] = cos(level[i] + 1e-6 * i);
#pragma omp single
        {
            fprintf(journal, "%d %g\n", step, level[0]);
#ifndef FIXED
            fflush(journal);
            fsync(fileno(journal)); /* FAULT */
#endif
        }
    }
    printf("%g\n", level[CELLS / 2]);
}
