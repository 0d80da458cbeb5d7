/* Each thread sleeps before each tile, to limit the rate of its requests. */
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#define SIZE 400

int main(void)
{
    double total = 0;
#pragma omp parallel for reduction(+ : total)
    for (int tile = 0; tile < SIZE; tile++) {
#ifndef FIXED
        usleep(1000); /* FAULT */
#endif
        for (int pixel = 0; pixel < 250000; pixel++)
            total += log(1 + tile + pixel);
    }
    printf("%g\n", total);
}
