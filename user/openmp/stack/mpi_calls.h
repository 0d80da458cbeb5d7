/* Names a call into MPI as the standard does, whichever binding or alias the program used. */
#pragma once

#include "openmp/stack/runtime_calls.h"

struct mpi_call {
    uint32_t frame;            /* 0 if nothing names it, as in the library's own threads */
    struct runtime_call entry; /* with the tail calls that led to it */
};

/* points are a stack, root first, whose first frame in MPI is at `first`. */
struct mpi_call mpi_call_at(struct code_points *code_points, const struct image *image,
                            const struct code_point *const *points, size_t first, size_t count);

/* "MPI_Allreduce" for PMPI_Allreduce, mpi_allreduce_f08_ and the like. Else NULL. */
char *mpi_standard_name(const char *symbol);
