/* Which processes are the ranks of an MPI job, and not its launchers or their wrapper scripts. */
#pragma once

#include "profile/profile.h"

struct mpi_job {
    uint32_t size;     /* the ranks that the profile has, which may be fewer than ran */
    int32_t members[]; /* for each process, an index below size, or UNKNOWN */
};

/* Judges by an array of struct total. NULL if they show no job. Free with g_free. */
struct mpi_job *mpi_job_find(const struct profile *profile, const GArray *totals);

/* For a profile that is known to be part of a job, so that one rank is enough. */
struct mpi_job *mpi_job_of_part(const struct profile *profile);

static inline bool mpi_job_has(const struct mpi_job *job, uint32_t process)
{
    return job && job->members[process] != UNKNOWN;
}

/* Whether a thread is the program's for certain. Others may be the MPI library's own. */
static inline bool thread_runs_program(const struct profile *profile, const struct thread *thread)
{
    return thread->openmp || thread->tid == profile_process(profile, thread->process)->pid;
}
