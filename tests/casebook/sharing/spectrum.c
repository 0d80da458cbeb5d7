/* A histogram of energies with an atomic for each event. -DBINS says how far they spread. */
#include <stdint.h>
#include <stdio.h>

#define SIZE 91000000

#ifndef BINS
#define BINS 256
#endif

static long counts[BINS];

static unsigned channel(uint64_t event)
{
    event *= 0x9e3779b97f4a7c15;
    event ^= event >> 29;
    return (event * 0xbf58476d1ce4e5b9 >> 40) % BINS;
}

int main(void)
{
#ifdef FIXED
#pragma omp parallel for reduction(+ : counts[:BINS])
#else
#pragma omp parallel for
#endif
    for (long event = 0; event < SIZE; event++) {
        unsigned bin = channel(event);
#ifndef FIXED
#pragma omp atomic /* FAULT+2 */
#endif
        counts[bin]++;
    }
    printf("%ld\n", counts[0]);
}
