/* Draws from the generator of a shared library, in a tight loop. */
#include <stdint.h>
#include <stdio.h>

#define SIZE 220000000

uint32_t next_random(void);

int main(void)
{
    long heads = 0;
#pragma omp parallel for reduction(+ : heads)
    for (long toss = 0; toss < SIZE; toss++)
        heads += next_random() & 1;
    printf("%ld\n", heads);
}
