/* The MPI level of POP's hybrid model. OpenMP's factors apply to the time that it leaves. */
#pragma once

#include "profile/states.h"
#include "query/selection.h"

/* Each from 0 to 1. The factors are NAN with fewer than two ranks, and all are with none. */
struct mpi_efficiency {
    double parallel;      /* the share of thread time outside MPI = load_balance x communication */
    double load_balance;  /* that share, over the highest of any rank */
    double communication; /* that highest share = serialization x transfer */
    double serialization; /* lowered by ranks that wait for one another in turn */
    double transfer;      /* lowered by time in which no rank is outside MPI */
};

/* Whether a thread's time is the program's: it is OpenMP's, or a rank's main thread. */
bool selection_rates_thread(const struct selection *selection, uint32_t thread);

/* Takes the time that MPI holds up out of states, which are those of the rated threads. */
struct mpi_efficiency mpi_efficiency_take(const struct selection *selection, struct states *states);
