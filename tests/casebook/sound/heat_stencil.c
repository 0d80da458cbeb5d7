/* Jacobi steps of the heat equation. */
#include <stdio.h>

#ifdef __clang__ /* only clang vectorises the loop at -O2 */
#define SIZE 3200
#else
#define SIZE 1000
#endif
#define N 1000

static float grids[2][N][N];

int main(void)
{
    for (int step = 0; step < SIZE; step++) {
        float(*old)[N] = grids[step % 2], (*next)[N] = grids[1 - step % 2];
#pragma omp parallel for
        for (int i = 1; i < N - 1; i++)
            for (int j = 1; j < N - 1; j++)
                next[i][j] =
                    (old[i - 1][j] + old[i + 1][j] + old[i][j - 1] + old[i][j + 1] + 1) / 4;
    }
    printf("%g\n", grids[0][N / 2][N / 2]);
}
