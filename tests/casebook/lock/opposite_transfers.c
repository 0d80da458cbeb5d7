/* Two threads move mass between two cells, and take the cells' locks in opposite orders. */
#include <omp.h>
#include <stdio.h>

static omp_lock_t locks[2];
static double mass[2] = {1, 1};

static void transfer(int from, int to)
{
    omp_set_lock(&locks[from]); /* FAULT+1 */
    omp_set_lock(&locks[to]);
    mass[to] += 0.1 * mass[from];
    mass[from] *= 0.9;
    omp_unset_lock(&locks[to]);
    omp_unset_lock(&locks[from]);
}

int main(void)
{
    omp_init_lock(&locks[0]);
    omp_init_lock(&locks[1]);
#pragma omp parallel for schedule(static, 1)
    for (int i = 0; i < 1000000000; i++)
        transfer(i % 2, 1 - i % 2);
    printf("%g\n", mass[0]);
}
