/* What a recording of MPI ranks shows of when it began, relative to another of the same job. */
#pragma once

#include "profile/mpi_job.h"

struct rank_clock;

/* Does not borrow its arguments. NULL if the timeline is damaged. */
struct rank_clock *rank_clock_read(struct profile *profile, const struct mpi_job *job,
                                   GError **error);
void rank_clock_free(struct rank_clock *clock);
typedef struct rank_clock RankClock;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RankClock, rank_clock_free)

enum alignment_basis {
    ALIGNED_BY_CLOCK,           /* the recordings share one, or the ranks bear theirs out */
    ALIGNED_BY_UNCHECKED_CLOCK, /* nothing shows whether the clocks agree */
    ALIGNED_BY_MPI_LIFE,        /* the end of MPI_Init, or else of MPI_Finalize */
    ALIGNED_BY_COLLECTIVES,
    ALIGNMENT_BASIS_COUNT,
};

struct alignment {
    int64_t correction_ns; /* to add to the recording's start */
    enum alignment_basis basis;
};

struct alignment rank_clock_align(const struct rank_clock *reference,
                                  const struct rank_clock *clock);
