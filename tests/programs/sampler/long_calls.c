/* Spends its serial time in a few long system calls, and so is never sampled there. */
#include <stdio.h>
#include <string.h>

#include "truth.h"

static char buffer[16 << 20];

static NOINLINE void load_input(FILE *source)
{
    if (!fread(buffer, sizeof(buffer), 1, source))
        abort();
}

static NOINLINE void compute(void)
{
#pragma omp parallel num_threads(2)
    BURN(0.03);
}

int main(void)
{
    FILE *source = fopen("/dev/urandom", "r");

    memset(buffer, 1, sizeof(buffer));
    for (double end = truth_now() + 1; truth_now() < end;) {
        TIMED("load_input") load_input(source);
        TIMED("compute") compute();
    }
    truth_print();
    return 0;
}
