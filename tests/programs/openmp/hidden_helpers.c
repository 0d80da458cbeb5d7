/* A deferred target task makes libomp start its hidden helpers, which then sleep for good. */
#include "truth.h"

int main(void)
{
#pragma omp target nowait
    BURN(0.001);
#pragma omp taskwait
#pragma omp parallel
    BURN(0.5);
    return 0;
}
