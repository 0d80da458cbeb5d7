/* One omp_lock_t guards a whole grid, and is held while a particle's weights are computed. */
#include <math.h>
#include <omp.h>
#include <stdio.h>

#define SIZE 31000
#define CELLS 4096

static double charge[CELLS];
static omp_lock_t grid_lock;

static double shape(int particle)
{
    double weight = 0;
    for (int k = 0; k < 3000; k++) /* FAULT+1 */
        weight += exp(-1e-3 * (k + particle % 7));
    return weight;
}

int main(void)
{
    omp_init_lock(&grid_lock);
#pragma omp parallel for
    for (int particle = 0; particle < SIZE; particle++) {
#ifdef FIXED
        double weight = shape(particle);
        omp_set_lock(&grid_lock);
#else
        omp_set_lock(&grid_lock); /* FAULT+1 */
        double weight = shape(particle);
#endif
        charge[particle % CELLS] += weight;
        omp_unset_lock(&grid_lock);
    }
    printf("%g\n", charge[0]);
}
