/*
 * For two ranks on one machine, which share a clock. A stall of either rank changes how long it
 * waits for the other's work, so the two compare their times at the end.
 */
#pragma once

#include <math.h>
#include <mpi.h>

#include "truth.h"

#define MAX_MEETINGS 1024

static struct meeting {
    double work_start;
    double arrival;
} meetings[MAX_MEETINGS];
static int meeting_count;

/* Just before a collective call, with the start of the work that the other rank may wait for. */
static inline void arrive(double work_start)
{
    meetings[meeting_count++ % MAX_MEETINGS] = (struct meeting){work_start, truth_now()};
}

static inline double waited_for_other_rank(int rank)
{
    static struct meeting others[MAX_MEETINGS];
    double seconds = 0;

    MPI_Sendrecv(meetings, sizeof(meetings), MPI_BYTE, !rank, 1, others, sizeof(others), MPI_BYTE,
                 !rank, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < MAX_MEETINGS; i++)
        seconds += fmax(others[i].arrival - fmax(others[i].work_start, meetings[i].arrival), 0);
    return seconds;
}
