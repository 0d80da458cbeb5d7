/* One thread is the first to touch a large grid, which is allocated once and never given back. */
#include <stdio.h>
#include <stdlib.h>

#define SIZE 60000000

int main(void)
{
    double *grid = malloc(SIZE * sizeof(*grid)), sum = 0;
    if (!grid)
        return 1;
#ifdef FIXED
#pragma omp parallel for
#endif
    for (long i = 0; i < SIZE; i++) /* FAULT+1 */
        grid[i] = i;
    for (int moment = 0; moment < 3; moment++) {
#pragma omp parallel for reduction(+ : sum)
        for (long i = 0; i < SIZE; i++)
            sum += grid[i] / (1 + moment + i);
    }
    printf("%g\n", sum);
}
