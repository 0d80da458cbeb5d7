/* A critical section does the job of a reduction. */
#include <math.h>
#include <stdio.h>

#ifdef __clang__ /* libomp's critical sections cost more */
#define SIZE 4000000
#else
#define SIZE 16000000
#endif

int main(void)
{
    double length = 0;
#ifdef FIXED
#pragma omp parallel for reduction(+ : length)
#else
#pragma omp parallel for
#endif
    for (int i = 0; i < SIZE; i++) {
        double piece = hypot(1, cos(M_PI * i / SIZE));
#ifndef FIXED
#pragma omp critical /* FAULT+2 */
#endif
        length += piece;
    }
    printf("%g\n", length * M_PI / SIZE);
}
