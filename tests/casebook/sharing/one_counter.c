/* Every lattice point inside the circle is counted by an atomic on one variable. */
#include <stdio.h>

#define SIZE 14000
#define COLUMNS 10000

int main(void)
{
    long inside = 0;
#ifdef FIXED
#pragma omp parallel for reduction(+ : inside)
#else
#pragma omp parallel for
#endif
    for (int row = 0; row < SIZE; row++) {
        double y = row * 0.618034 - (int)(row * 0.618034);
        for (int column = 0; column < COLUMNS; column++) {
            double x = (double)column / COLUMNS;
            if (x * x + y * y < 1) {
#ifndef FIXED
#pragma omp atomic /* FAULT+2 */
#endif
                inside++;
            }
        }
    }
    printf("%g\n", 4.0 * inside / SIZE / COLUMNS);
}
