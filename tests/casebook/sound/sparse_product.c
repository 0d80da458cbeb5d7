/* Products with a sparse matrix that is larger than the caches. */
#include <stdio.h>

#define SIZE 200
#define ROWS 500000
#define PER_ROW 8

static int columns[ROWS][PER_ROW];
static double values[ROWS][PER_ROW], vectors[2][ROWS];

int main(void)
{
#pragma omp parallel for
    for (int row = 0; row < ROWS; row++) {
        for (int k = 0; k < PER_ROW; k++) {
            columns[row][k] = (row + k * k * 997) % ROWS;
            values[row][k] = 0.1;
        }
    }
    for (int pass = 0; pass < SIZE; pass++) {
#pragma omp parallel for
        for (int row = 0; row < ROWS; row++) {
            double sum = 1;
            for (int k = 0; k < PER_ROW; k++)
                sum += values[row][k] * vectors[pass % 2][columns[row][k]];
            vectors[1 - pass % 2][row] = sum;
        }
    }
    printf("%g\n", vectors[0][0]);
}
