/* A region is opened for each short row, and not once for all rows. */
#include <math.h>
#include <stdio.h>

#define SIZE 170
#define ROWS 2000
#define COLUMNS 128

static double image[ROWS][COLUMNS];

static void brighten(double gain)
{
#ifdef FIXED
#pragma omp parallel for
#endif
    for (int row = 0; row < ROWS; row++) {
#ifndef FIXED
#pragma omp parallel for /* FAULT+2 */
#endif
        for (int column = 0; column < COLUMNS; column++)
            image[row][column] = sqrt(image[row][column] + gain * column);
    }
}

int main(void)
{
    for (int pass = 0; pass < SIZE; pass++)
        brighten(1 + 0.001 * pass);
    printf("%g\n", image[ROWS / 2][COLUMNS / 2]);
}
