/* A structure factor, in one long and even loop: sound while each thread has a CPU. */
#include <math.h>
#include <stdio.h>

#define SIZE 4500
#define ATOMS 10000

int main(void)
{
    double intensity = 0;
#pragma omp parallel for reduction(+ : intensity)
    for (int wave = 0; wave < SIZE; wave++) {
        double sum = 0;
        for (int atom = 0; atom < ATOMS; atom++)
            sum += cos(1e-3 * atom * (1 + wave % 5));
        intensity += sum * sum;
    }
    printf("%g\n", intensity);
}
