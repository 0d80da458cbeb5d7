/* Two threads take turns at a lock, which they poll. */
#include <omp.h>

#include "truth.h"

#define ROUNDS 50

int main(void)
{
    omp_lock_t polled;

    omp_init_lock(&polled);
#pragma omp parallel num_threads(2)
    for (int i = 0; i < ROUNDS; i++) {
        while (!omp_test_lock(&polled))
            continue;
        BURN(0.004);
        omp_unset_lock(&polled);
        BURN(0.0002);
    }
    return 0;
}
