/* One thread follows links through more memory than a cache holds, and its teammate waits. */
#include <omp.h>

#include "truth.h"

#define CELLS (1U << 23)
#define STEPS 4000000

static uint32_t links[CELLS];

static NOINLINE uint64_t chase(void)
{
    uint64_t sum = 0;
    uint32_t at = 0;

    for (int step = 0; step < STEPS; step++) {
        sum += step;
        __asm__ volatile("" : "+r"(sum));
        at = links[at]; /* the slow load */
        __asm__ volatile("" : "+r"(at), "+r"(sum));
        sum ^= at;
    }
    return sum;
}

int main(void)
{
    for (uint32_t i = 0; i < CELLS; i++)
        links[i] = (i * 1664525U + 1013904223U) % CELLS;
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0)
        truth_add("sum", (double)(chase() % 2));
}
