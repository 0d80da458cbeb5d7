/* Each step frees its arrays, glibc gives them back, and the next step faults them in again. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define SIZE 300
#define FIELDS 48
#define CELLS 12000

static double background[CELLS];

static double step(int number)
{
    double *fields[FIELDS], norm = 0;
    for (int f = 0; f < FIELDS; f++)
        fields[f] = malloc(CELLS * sizeof(double)); /* FAULT */
#pragma omp parallel for reduction(+ : norm)        /* FAULT+3 */
    for (int f = 0; f < FIELDS; f++) {
        for (int i = 0; i < CELLS; i++)
            fields[f][i] = background[i] * (number + f);
        for (int i = 1; i < CELLS; i++)
            norm += fields[f][i] - fields[f][i - 1];
    }
    for (int f = 0; f < FIELDS; f++)
        free(fields[f]); /* FAULT */
    return norm;
}

int main(void)
{
    double total = 0;
#pragma omp parallel for
    for (int i = 0; i < CELLS; i++)
        background[i] = sqrt(i);
    for (int number = 0; number < SIZE; number++)
        total += step(number);
    printf("%g\n", total);
}
