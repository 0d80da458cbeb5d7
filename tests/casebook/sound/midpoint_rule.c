/* One long reduction. */
#include <stdio.h>

#ifndef SIZE
#define SIZE 460000000
#endif

int main(void)
{
    double sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (long i = 0; i < SIZE; i++) {
        double x = (i + 0.5) / SIZE;
        sum += 4 / (1 + x * x);
    }
    printf("%.9f\n", sum / SIZE);
}
