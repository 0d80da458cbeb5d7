/* A parallel loop calls a routine with a region of its own, which nesting gives a new team. */
#include <math.h>
#include <stdio.h>

#define SIZE 5000
#define COLUMNS 8000

static double row_norm(int row)
{
    double norm = 0;
#pragma omp parallel for reduction(+ : norm)
    for (int column = 0; column < COLUMNS; column++)
        norm += log(1 + row + column);
    return norm;
}

int main(void)
{
    double total = 0;
#pragma omp parallel for reduction(+ : total)
    for (int row = 0; row < SIZE; row++)
        total += row_norm(row);
    printf("%g\n", total);
}
