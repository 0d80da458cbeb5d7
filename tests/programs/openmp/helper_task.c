/* The primary thread waits for a deferred target task, which one of libomp's helpers runs. */
#include "truth.h"

int main(void)
{
#pragma omp target nowait
    COMPUTE(300000000);
#pragma omp taskwait
    return 0;
}
