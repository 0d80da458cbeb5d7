#include "target/mpi_rank.h"

#include "base/procfs.h"

/*
 * Innermost launcher first. One that starts its daemons through another passes on the daemon's
 * number too: under Slurm, all the ranks that Hydra starts on a node share PMIX_RANK.
 */
static const char *const rank_variables[] = {
    "OMPI_COMM_WORLD_RANK", /* Open MPI */
    "PMI_RANK",             /* Hydra, of MPICH and Intel MPI */
    "FLUX_TASK_RANK",       /* Flux */
    "PALS_RANKID",          /* Cray's mpiexec */
    "ALPS_APP_PE",          /* Cray's aprun */
    "PMIX_RANK",            /* any launcher with PMIx */
    "SLURM_PROCID",         /* srun */
};

int32_t mpi_rank_in(char **environment)
{
    for (size_t i = 0; i < G_N_ELEMENTS(rank_variables); i++) {
        const char *value = g_environ_getenv(environment, rank_variables[i]);
        guint64 rank;

        if (value && g_ascii_string_to_unsigned(value, 10, 0, INT32_MAX, &rank, NULL))
            return (int32_t)rank;
    }
    return -1;
}

int32_t mpi_rank_of(pid_t pid)
{
    g_auto(GStrv) environment = procfs_words(procfs_live_thread(pid), "environ");

    return mpi_rank_in(environment);
}

static unsigned first_count(char **environment, const char *const *variables)
{
    for (; *variables; variables++) {
        const char *value = g_environ_getenv(environment, *variables);

        if (value)
            return MIN(g_ascii_strtoull(value, NULL, 10), G_MAXINT32);
    }
    return 0;
}

unsigned mpi_ranks_on_node(char **environment)
{
    /* Slurm's is a list such as "4(x2),3", in which the fullest nodes come first. */
    static const char *const variables[] = {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS",
                                            "PALS_LOCAL_SIZE", "SLURM_STEP_TASKS_PER_NODE", NULL};

    return first_count(environment, variables);
}

/* A batch script has SLURM_NTASKS too, though it runs only once. */
unsigned mpi_job_size(char **environment)
{
    static const char *const variables[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "FLUX_JOB_SIZE",
                                            "SLURM_STEP_NUM_TASKS", NULL};

    return first_count(environment, variables);
}
