/* gcc jumps to produce(), so the region's body is off the stack for all of its single. */
#include <omp.h>

#include "truth.h"

__attribute__((noinline)) void produce(void)
{
    double end = omp_get_wtime() + 0.3;

    while (omp_get_wtime() < end)
        continue;
}

int main(void)
{
#pragma omp parallel
#pragma omp single
    produce();
    return 0;
}
