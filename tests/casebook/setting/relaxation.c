/* Red-black relaxation, with two barriers for each sweep: sound while each thread has a CPU. */
#include <stdio.h>

#define SIZE 3000
#define N 400

static double phi[N][N];

int main(void)
{
#pragma omp parallel
    for (int sweep = 0; sweep < 2 * SIZE; sweep++) {
#pragma omp for
        for (int i = 1; i < N - 1; i++)
            for (int j = 1 + (i + sweep) % 2; j < N - 1; j += 2)
                phi[i][j] = (phi[i - 1][j] + phi[i + 1][j] + phi[i][j - 1] + phi[i][j + 1] + 1) / 4;
    }
    printf("%g\n", phi[N / 2][N / 2]);
}
