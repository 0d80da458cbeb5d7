/* One rank has five times the particles of the other; with -DDRIFT=1, they take turns. */
#include <math.h>
#include <mpi.h>
#include <stdio.h>

#define SIZE 76
#define PARTICLES 240000

#ifndef DRIFT
#define DRIFT 0
#endif

#ifdef FIXED
static const int shares[2] = {3 * PARTICLES, 3 * PARTICLES};
#else
static const int shares[2] = {PARTICLES, 5 * PARTICLES};
#endif

static double push(int count, double field)
{
    double energy = 0;
#pragma omp parallel for reduction(+ : energy) /* FAULT+2 */
    for (int i = 0; i < count; i++)
        energy += log(field + i);
    return energy;
}

int main(int argc, char **argv)
{
    int rank, provided;
    double total = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < SIZE; step++) {
        double energy = push(shares[(rank + DRIFT * step) % 2], 1 + step);
        MPI_Allreduce(&energy, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    printf("%g\n", total);
    MPI_Finalize();
}
