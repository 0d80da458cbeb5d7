#include "record/output_name.h"

#include <string.h>

#include "base/error.h"
#include "target/mpi_rank.h"

#define RANK_ATTEMPTS 25
#define RANK_PAUSE_US 10000

/* A process that has just been started may be in exec, where it shows no environment. */
static int32_t rank_of(pid_t target)
{
    int32_t rank = mpi_rank_of(target);

    for (int attempt = 1; rank < 0 && attempt < RANK_ATTEMPTS; attempt++) {
        g_usleep(RANK_PAUSE_US);
        rank = mpi_rank_of(target);
    }
    return rank;
}

char *output_name_expand(const char *pattern, pid_t target, char **environment, GError **error)
{
    g_autoptr(GString) path = g_string_new(NULL);
    int32_t rank = -1;

    if (strstr(pattern, "%r"))
        rank = environment ? mpi_rank_in(environment) : rank_of(target);
    for (const char *at = pattern; *at; at++) {
        if (at[0] != '%' || !at[1] || !strchr("hpr%", at[1])) {
            g_string_append_c(path, *at);
        } else if (*++at == '%') {
            g_string_append_c(path, '%');
        } else if (*at == 'h') {
            g_string_append(path, g_get_host_name());
        } else if (*at == 'r' && rank < 0) {
            fail(error, "-o has %%r, but the target's environment holds no MPI rank\n"
                        "start it from mpirun or srun, or use %%p");
            return NULL;
        } else {
            g_string_append_printf(path, "%d", *at == 'r' ? rank : target);
        }
    }
    return g_strdup(path->str);
}
