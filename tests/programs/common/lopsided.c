/*
 * lopsided.h as a program, or as a library. Arguments: the run's length in seconds, and then any
 * word to make it say "ready" and wait for a line of input first.
 */
#include "lopsided.h"

NOINLINE void run_lopsided(double seconds)
{
    lopsided(seconds);
    truth_print();
    KEEP_FRAME();
}

int main(int argc, char **argv)
{
    if (argc > 2)
        truth_await_line();
    run_lopsided(truth_argument(argc, argv, 1, 0.2));
    return 0;
}
