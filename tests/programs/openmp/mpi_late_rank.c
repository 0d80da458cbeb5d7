/*
 * Two ranks take steps of uneven length. The argument says who is late in chemistry(): 0 for
 * nobody, with large messages instead; 1 for rank 1; 2 for each in turn. The second is the steps.
 */
#include "rank_waits.h"

#define MESSAGE_BYTES (8 << 20)

static NOINLINE void smooth(void)
{
#pragma omp parallel
    BURN(3e-3);
}

static NOINLINE void chemistry(double seconds)
{
#pragma omp parallel
    BURN(seconds);
}

static NOINLINE void exchange(int rank)
{
    static char messages[2][MESSAGE_BYTES];

    for (int i = 0; i < 4; i++)
        MPI_Sendrecv(messages[0], MESSAGE_BYTES, MPI_CHAR, !rank, 0, messages[1], MESSAGE_BYTES,
                     MPI_CHAR, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* the exchange */
    KEEP_FRAME();
}

int main(int argc, char **argv)
{
    int mode = (int)truth_argument(argc, argv, 1, 1);
    int provided;
    int rank;

    TIMED("init") MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < truth_argument(argc, argv, 2, 50); step++) {
        TIMED("compute") smooth();

        double start = truth_now();
        if (mode == 0)
            TIMED("step") exchange(rank);
        else if (rank == (mode == 1 ? 1 : step % 2))
            TIMED("compute") chemistry(6e-3 + 1e-3 * (step * step % 11));
        arrive(start);
        TIMED("step") MPI_Barrier(MPI_COMM_WORLD);
    }
    TIMED("finalize") truth_add("waited", waited_for_other_rank(rank));
    TIMED("finalize") MPI_Finalize();
    for (int i = 0; truth_totals[i].name; i++)
        printf("truth %s%d %.9f\n", truth_totals[i].name, rank,
               (double)truth_totals[i].billionths / 1e9);
    return 0;
}
