/*
 * Writes the made-up profiles of an MPI job, one for each rank, as FOLDER/rank-N.data:
 *
 *     rank_profiles FOLDER RANKS STACKS
 *
 * Each rank has 8 threads, which visit the same STACKS distinct stacks for a second.
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "store/store.h"
#include "tests/unit/support/made_up.h"

#define THREADS 8
#define TICKS 1000

static uint32_t context_of(struct profile *profile, unsigned number)
{
    g_autofree char *stack = g_strdup_printf(
        "main job.c:9;{parallel}solve job.c:20;phase_%u job.c:30;kernel_%u job.c:40", number / 50,
        number);

    return made_up_context(profile, &(struct made_up_charge){.stack = stack, .team_size = THREADS});
}

static bool write_rank(const char *folder, unsigned rank, unsigned stacks, GError **error)
{
    g_autoptr(Profile) profile = made_up_profile(TICKS);
    g_autoptr(GRand) random = g_rand_new_with_seed(rank);
    g_autofree uint32_t *contexts = g_new(uint32_t, stacks);
    g_autofree char *path = g_strdup_printf("%s/rank-%u.data", folder, rank);

    made_up_process(profile, 1000 + rank * THREADS, THREADS);
    profile_process(profile, 0)->rank = rank;
    profile->recording.started_unix_ns = 1800000000 * NS_PER_SECOND + rank * NS_PER_US;
    for (unsigned i = 0; i < stacks; i++)
        contexts[i] = context_of(profile, (i + rank) % stacks);
    uint32_t wall = made_up_context(
        profile, &(struct made_up_charge){.stack = "main job.c:9;{parallel}solve job.c:20",
                                          .measure = MEASURE_WALL,
                                          .team_size = THREADS});
    for (unsigned tick = 0; tick < TICKS; tick++) {
        profile_charge(profile, tick, 0, wall, MS);
        for (uint32_t thread = 0; thread < THREADS; thread++)
            profile_charge(profile, tick, thread, contexts[g_rand_int(random) % stacks], MS);
    }
    return profile_write(profile, path, error);
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    unsigned stacks = argc == 4 ? strtoul(argv[3], NULL, 10) : 0;

    if (!stacks) {
        fputs("usage: rank_profiles FOLDER RANKS STACKS\n", stderr);
        return EXIT_FAILURE;
    }
    for (unsigned rank = 0; rank < strtoul(argv[2], NULL, 10); rank++) {
        if (!write_rank(argv[1], rank, stacks, &error)) {
            print_failure(error);
            return EXIT_FAILURE;
        }
    }
    return EXIT_SUCCESS;
}
