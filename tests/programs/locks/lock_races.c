/* Two threads race for each of many locks that nobody has used yet. */
#include <omp.h>

#include "truth.h"

#define LOCKS 400

static omp_lock_t fresh[LOCKS];
static int arrivals;

int main(void)
{
    for (int i = 0; i < LOCKS; i++)
        omp_init_lock(&fresh[i]);
#pragma omp parallel num_threads(2)
    for (int i = 0; i < LOCKS; i++) {
        /* A barrier would give one thread a head start. */
        __atomic_add_fetch(&arrivals, 1, __ATOMIC_RELAXED);
        while (__atomic_load_n(&arrivals, __ATOMIC_RELAXED) < (i + 1) * omp_get_num_threads())
            continue;
        omp_set_lock(&fresh[i]);
        BURN(0.0005);
        omp_unset_lock(&fresh[i]);
    }
    return 0;
}
