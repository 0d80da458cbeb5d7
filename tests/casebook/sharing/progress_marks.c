/* Threads store to neighbouring words. Nothing loads them, so padding gains nothing. */
#include <omp.h>
#include <stdio.h>

#define SIZE 950000000
#define MOST_THREADS 256

#ifdef FIXED
#define STRIDE 16
#else
#define STRIDE 1
#endif

static _Alignas(64) volatile long progress[MOST_THREADS * STRIDE];

int main(void)
{
    double sum = 0;
#pragma omp parallel reduction(+ : sum)
    {
        int me = omp_get_thread_num();
#pragma omp for
        for (long i = 0; i < SIZE; i++) {
            sum += 1.0 / (1.0 + i);
            progress[me * STRIDE] = i; /* FAULT */
        }
    }
    printf("%g\n", sum);
}
