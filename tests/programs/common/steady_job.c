/*
 * A job to attach to. It repeats one sum until its standard input ends, and prints the same lines
 * however long it ran, unless a sum came out differently or a system call was disturbed.
 */
#include <poll.h>

#include "truth.h"

#define TERMS 1000000

static NOINLINE uint64_t checksum(void)
{
    uint64_t sum = 0;

#pragma omp parallel for reduction(+ : sum) /* the job's region */
    for (uint64_t i = 1; i < TERMS; i++)
        sum += 0x9e3779b97f4a7c15ULL % i;
    return sum;
}

int main(void)
{
    struct pollfd input = {.fd = 0, .events = POLLIN};
    uint64_t expected = checksum();
    int events;

    truth_ready();
    while ((events = poll(&input, 1, 0)) == 0) {
        if (checksum() != expected)
            puts("wrong sum");
    }
    printf("checksum %llu\n", (unsigned long long)expected);
    return events < 0;
}
