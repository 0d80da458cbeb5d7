/* Each thread counts into its own few bins, which share a cache line with its neighbour's. */
#include <omp.h>
#include <stdio.h>

#define SIZE 100000000
#define MOST_THREADS 256

struct tally {
#ifdef FIXED
    _Alignas(128)
#endif
        unsigned quadrant[4];
    unsigned state;
};

static _Alignas(128) struct tally tallies[MOST_THREADS];

static __attribute__((noinline)) void scatter(struct tally *tally)
{
    tally->state = tally->state * 1664525 + 1013904223; /* FAULT+1 */
    tally->quadrant[tally->state >> 30]++;
}

int main(void)
{
#pragma omp parallel
    {
        struct tally *mine = &tallies[omp_get_thread_num()];
#pragma omp for
        for (long i = 0; i < SIZE; i++)
            scatter(mine);
    }
    printf("%u\n", tallies[0].quadrant[0]);
}
