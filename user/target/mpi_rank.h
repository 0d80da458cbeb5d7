#pragma once

#include <stdint.h>
#include <sys/types.h>

/* The MPI rank that a launcher put in an environment (or NULL), or in a process's; else -1. */
int32_t mpi_rank_in(char **environment);
int32_t mpi_rank_of(pid_t pid);

/* How many ranks the launcher says that it has started on this node, or 0. */
unsigned mpi_ranks_on_node(char **environment);

/* How many there are in all, or 0. */
unsigned mpi_job_size(char **environment);
