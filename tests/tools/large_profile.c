/*
 * Writes a made-up profile of a job too large to record in a test:
 *
 *     large_profile FILE THREADS SECONDS HZ
 *
 * The first fifth is serial, in read_input. The rest is one region, in which each thread at each
 * tick is in a random one of many functions, or else waits: the worst case for a timeline.
 * No blame is charged.
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "store/store.h"
#include "tests/unit/support/made_up.h"

#define FUNCTIONS 2000
#define FUNCTIONS_IN_A_PHASE 50
#define REGION "main job.c:9;solve job.c:20;{parallel}solve job.c:20"
#define SERIAL "main job.c:8;read_input job.c:3"

struct job {
    struct profile *profile;
    uint32_t threads;
    uint32_t reading;
    uint32_t idle;
    uint32_t barrier;
    uint32_t serial_wall;
    uint32_t region_wall;
    uint32_t working[FUNCTIONS];
};

static uint32_t context_of(const struct job *job, const char *stack, enum state state)
{
    struct made_up_charge charge = {
        .stack = stack, .state = state, .team_size = job->threads, .flags = CONTEXT_ON_CPU};

    return made_up_context(job->profile, &charge);
}

static uint32_t wall_context_of(const struct job *job, uint32_t time_context)
{
    struct context context = *profile_context(job->profile, time_context);

    context.measure = MEASURE_WALL;
    return profile_intern_context(job->profile, &context);
}

static void make_contexts(struct job *job)
{
    job->reading = context_of(job, SERIAL, STATE_WORK);
    job->idle = context_of(job, "", STATE_IDLE);
    job->barrier = context_of(job, REGION, STATE_BARRIER);
    job->serial_wall = wall_context_of(job, job->reading);
    job->region_wall = wall_context_of(job, context_of(job, REGION, STATE_WORK));
    for (int i = 0; i < FUNCTIONS; i++) {
        g_autofree char *stack = g_strdup_printf(REGION ";phase_%d job.c:30;kernel_%d job.c:40",
                                                 i / FUNCTIONS_IN_A_PHASE, i);

        job->working[i] = context_of(job, stack, STATE_WORK);
    }
}

static uint32_t activity(const struct job *job, GRand *random, bool is_serial, uint32_t thread)
{
    if (is_serial)
        return thread ? job->idle : job->reading;
    if (g_rand_double(random) < 0.5 * thread / job->threads)
        return job->barrier;
    return job->working[g_rand_int_range(random, 0, FUNCTIONS)];
}

static void charge_tick(const struct job *job, GRand *random, uint64_t tick, bool is_serial)
{
    uint64_t period_ns = recording_period_ns(&job->profile->recording);

    profile_charge(job->profile, tick, 0, is_serial ? job->serial_wall : job->region_wall,
                   period_ns);
    for (uint32_t thread = 0; thread < job->threads; thread++)
        profile_charge(job->profile, tick, thread, activity(job, random, is_serial, thread),
                       period_ns);
}

int main(int argc, char **argv)
{
    if (argc != 5) {
        fputs("usage: large_profile FILE THREADS SECONDS HZ\n", stderr);
        return EXIT_FAILURE;
    }

    uint64_t seconds = strtoul(argv[3], NULL, 10);
    g_autoptr(Profile) profile = made_up_profile(seconds * 1000);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GError) error = NULL;
    struct job job = {.profile = profile, .threads = strtoul(argv[2], NULL, 10)};

    profile->recording.frequency_hz = strtoul(argv[4], NULL, 10);
    made_up_process(profile, 1000, job.threads);
    make_contexts(&job);

    uint64_t ticks = seconds * profile->recording.frequency_hz;
    for (uint64_t tick = 0; tick < ticks; tick++)
        charge_tick(&job, random, tick, tick < ticks / 5);
    if (profile_write(profile, argv[1], &error))
        return EXIT_SUCCESS;
    print_failure(error);
    return EXIT_FAILURE;
}
