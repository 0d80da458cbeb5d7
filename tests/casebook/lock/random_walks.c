/* All walkers draw from rand(), which has one lock. */
#include <stdio.h>
#include <stdlib.h>

#define SIZE 29000
#define HOPS 1000

int main(void)
{
    double spread = 0;
#pragma omp parallel for reduction(+ : spread)
    for (int walker = 0; walker < SIZE; walker++) {
        double x = 0;
#ifdef FIXED
        unsigned seed = walker;
        for (int hop = 0; hop < HOPS; hop++)
            x += rand_r(&seed) / (double)RAND_MAX - 0.5;
#else
        for (int hop = 0; hop < HOPS; hop++)
            x += rand() / (double)RAND_MAX - 0.5; /* FAULT */
#endif
        spread += x * x;
    }
    printf("%g\n", spread / SIZE);
}
