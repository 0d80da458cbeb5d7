/* An if clause counts the rows, but each row is long. */
#include <math.h>
#include <stdio.h>

#define SIZE 230
#define COLUMNS 1000

static double transform(int rows, double shift)
{
    double norm = 0;
#ifdef FIXED
#pragma omp parallel for reduction(+ : norm)
#else
#pragma omp parallel for reduction(+ : norm) if (rows > 1000) /* FAULT+4 */
#endif
    for (int row = 0; row < rows; row++)
        for (int column = 0; column < COLUMNS; column++)
            norm += cos(shift + 1e-3 * row * column);
    return norm;
}

int main(void)
{
    double total = 0;
    for (int step = 0; step < SIZE; step++)
        total += transform(200 + step % 2 * 2, step * 0.01);
    printf("%g\n", total);
}
