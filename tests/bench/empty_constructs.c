/* Prints the nanoseconds that an empty parallel region and a barrier take. */
#include "truth.h"

#define REPEATS 100000

int main(void)
{
#pragma omp parallel
    KEEP_FRAME();

    double start = truth_now();
    for (int i = 0; i < REPEATS; i++) {
#pragma omp parallel
        KEEP_FRAME();
    }
    truth_add("region", (truth_now() - start) / REPEATS * 1e9);

    start = truth_now();
#pragma omp parallel
    for (int i = 0; i < REPEATS; i++) {
#pragma omp barrier
    }
    truth_add("barrier", (truth_now() - start) / REPEATS * 1e9);
    truth_print();
    return 0;
}
