/*
 * A job to watch, until its standard input ends. It takes turns at a region in which one thread
 * straggles, and one in which the threads queue for a critical section.
 */
#include <omp.h>
#include <poll.h>
#include <sys/prctl.h>

#include "truth.h"

static NOINLINE void straggler(void)
{
    COMPUTE(8000000);
}

static NOINLINE void hold_long(void)
{
    COMPUTE(1500000);
}

static NOINLINE void uneven(void)
{
#pragma omp parallel /* the uneven region */
    if (omp_get_thread_num() == 0) {
        straggler();
        KEEP_FRAME();
    }
    KEEP_FRAME();
}

static NOINLINE void queue(void)
{
#pragma omp parallel
    {
#pragma omp barrier
#pragma omp critical(ledger)
        hold_long();
    }
    KEEP_FRAME();
}

int main(int argc, char **argv)
{
    struct pollfd input = {.fd = 0, .events = POLLIN};

    if (argc > 1)
        prctl(PR_SET_NAME, argv[1]);
    uneven();
    truth_ready();
    while (poll(&input, 1, 0) == 0) {
        uneven(); /* the call in the loop */
        queue();
    }
    puts("finished");
    return 0;
}
