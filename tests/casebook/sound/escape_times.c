/* Rows of very different lengths, under a dynamic schedule. */
#include <stdio.h>

#define SIZE 2000
#define COLUMNS 1000

int main(void)
{
    long iterations = 0;
#pragma omp parallel for schedule(dynamic) reduction(+ : iterations)
    for (int row = 0; row < SIZE; row++) {
        for (int column = 0; column < COLUMNS; column++) {
            double a = 3.0 * column / COLUMNS - 2, b = 1.2 * row / SIZE, x = 0, y = 0;
            for (int k = 0; k < 1000 && x * x + y * y < 4; k++, iterations++) {
                double real = x * x - y * y + a;
                y = 2 * x * y + b;
                x = real;
            }
        }
    }
    printf("%ld\n", iterations);
}
