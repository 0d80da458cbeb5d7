/* For the programs of spin loops. Each defines hold() and release(), of all that its loops await.
 */
#pragma once

#include <omp.h>

#include "truth.h"

#define PHASE_SECONDS 0.08

NOINLINE static void culprit(void)
{
    BURN(PHASE_SECONDS);
}

/* A function with a region, whose second thread times its wait for the first. */
#define WAITS(name, ...)                                                 \
    NOINLINE static void name(void)                                      \
    {                                                                    \
        hold();                                                          \
        _Pragma("omp parallel num_threads(2)") if (omp_get_thread_num()) \
        {                                                                \
            double start = truth_now();                                  \
            __VA_ARGS__;                                                 \
            truth_add(#name, truth_now() - start);                       \
        }                                                                \
        else                                                             \
        {                                                                \
            culprit();                                                   \
            release();                                                   \
        }                                                                \
    }
