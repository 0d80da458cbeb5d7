/*
 * Makes system calls of about half a millisecond. Arguments: how many in each region, or 0 for one
 * between regions; and "stdio" to make that through fread, or "lingering" for a brief call too.
 */
#include <unistd.h>

#include "truth.h"

#ifndef SCALE
#define SCALE 1
#endif
#define BYTES (SCALE * (128 << 10))

static NOINLINE void load_input(FILE *source, bool by_stdio)
{
    static char buffer[BYTES];

    if (by_stdio ? !fread(buffer, 1, sizeof(buffer), source)
                 : read(fileno(source), buffer, sizeof(buffer)) < 0)
        abort();
    KEEP_FRAME();
}

static NOINLINE void load_part(int source)
{
    static __thread char buffer[BYTES];

    if (read(source, buffer, sizeof(buffer)) < 0)
        abort();
    KEEP_FRAME();
}

/* The frames of its brief call stay on the stack while it computes. */
static NOINLINE void compute(bool lingers)
{
    if (lingers)
        getppid();
    COMPUTE(SCALE * 300000UL);
}

int main(int argc, char **argv)
{
    FILE *source = fopen("/dev/urandom", "r");
    int calls_in_region = (int)truth_argument(argc, argv, 1, 0);
    bool by_stdio = argc > 2 && strcmp(argv[2], "stdio") == 0;
    bool lingers = argc > 2 && strcmp(argv[2], "lingering") == 0;

    for (double end = truth_now() + 2; truth_now() < end;) {
        if (!calls_in_region)
            TIMED("load_input") load_input(source, by_stdio);
#pragma omp parallel num_threads(2)
        {
            for (int i = 0; i < calls_in_region; i++) {
                TIMED("load_part") load_part(fileno(source));
                TIMED("compute") compute(lingers);
            }
            TIMED("compute") compute(lingers);
        }
    }
    truth_print();
    return fclose(source);
}
