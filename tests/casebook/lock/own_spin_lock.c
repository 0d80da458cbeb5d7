/* A search scores each candidate while it holds a spin lock of its own making. */
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>

#define SIZE 34000

static atomic_int taken;
static double best = INFINITY;

static void acquire(void)
{
    while (atomic_exchange_explicit(&taken, 1, memory_order_acquire)) /* FAULT+1 */
        while (atomic_load_explicit(&taken, memory_order_relaxed))
            ;
}

static double misfit(int candidate)
{
    double sum = 0;
    for (int k = 0; k < 3000; k++) /* FAULT+1 */
        sum += fabs(log(1 + k + candidate) - 8);
    return sum;
}

int main(void)
{
#pragma omp parallel for
    for (int candidate = 0; candidate < SIZE; candidate++) {
#ifdef FIXED
        double score = misfit(candidate);
        acquire();
#else
        acquire(); /* FAULT+1 */
        double score = misfit(candidate);
#endif
        best = fmin(best, score);
        atomic_store_explicit(&taken, 0, memory_order_release);
    }
    printf("%g\n", best);
}
