/*
 * Rank 0 has little to do, and waits for the others in MPI_Allreduce while its worker idles.
 * Regions only sleep, so two ranks of two threads fit on two CPUs. The argument is the step count.
 */
#include "rank_waits.h"

static NOINLINE void compute(long steps)
{
    double start = truth_now();

#pragma omp parallel num_threads(2)
    truth_sleep(3e-4);
    COMPUTE(steps);
    arrive(start);
}

/* The call is a jump, so this function is on no stack. */
static NOINLINE int synchronize(void)
{
    return PMPI_Barrier(MPI_COMM_WORLD); /* the tail call */
}

static void slow_sum(void *in, void *in_out, int *count, MPI_Datatype *type)
{
    (void)count, (void)type;
    TIMED("operator") COMPUTE(1000000);
    *(double *)in_out += *(double *)in;
}

/* MPI calls the program back, while a teammate waits at a barrier. */
static NOINLINE void reduce_in_region(void)
{
    double value = 1;
    MPI_Op operation;

    MPI_Op_create(slow_sum, 1, &operation);
#pragma omp parallel num_threads(2)
#pragma omp master
    MPI_Scan(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, operation, MPI_COMM_WORLD);
    MPI_Op_free(&operation);
}

int main(int argc, char **argv)
{
    int provided;
    int rank;
    double sum = 1;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < truth_argument(argc, argv, 1, 20); step++) {
        TIMED(rank ? "compute 1" : "compute 0") compute(rank ? 8000000 : 800000);
        TIMED("allreduce")
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
        TIMED(rank ? "compute 1" : "compute 0") compute(rank ? 3000000 : 800000);
        TIMED("barrier") synchronize();
        reduce_in_region();
    }
    truth_add("waited", waited_for_other_rank(rank));
    truth_print();
    return MPI_Finalize();
}
