/*
 * Teams that are not one flat team of a fixed size, each accounted by itself. Where there are more
 * threads than two, most of them sleep, so that two CPUs are enough.
 */
#include <omp.h>
#include <pthread.h>

#include "account.h"

#define UNIT 0.06

static volatile int never;

NOINLINE static void inner_straggler(void)
{
    WORK(UNIT * 2);
}

NOINLINE static void serialized(void)
{
    WITH_TEAM
#pragma omp parallel if (never)
    {
        team_enter(&team);
        WORK(UNIT * 2);
    }
}

NOINLINE static void serialized_inside(void)
{
    WITH_TEAM
#pragma omp parallel /* around the serialized one */
    {
        team_enter(&team);
        double length = UNIT * (1 + omp_get_thread_num());
#pragma omp parallel num_threads(1) /* serialized inside */
        WORK(length);
        WORK(UNIT / 4);
    }
}

NOINLINE static void primary_works_longest(struct team *team)
{
    team_enter(team);
    if (omp_get_thread_num() == 0) {
        WORK(UNIT);
    } else {
        IN_STATE(BLOCKED) truth_sleep(UNIT / 2);
    }
}

NOINLINE static void resized(void)
{
    static const int sizes[] = {1, 3, 2};

    for (int i = 0; i < 3; i++) {
        omp_set_num_threads(sizes[i]);
        WITH_TEAM
#pragma omp parallel
        primary_works_longest(&team);
    }
}

NOINLINE static void inner_team(void)
{
    WITH_TEAM
#pragma omp parallel num_threads(2)
    {
        team_enter(&team);
        if (omp_get_thread_num() == 1)
            inner_straggler();
    }
}

NOINLINE static void nested(void)
{
    omp_set_max_active_levels(2);
    WITH_TEAM
#pragma omp parallel
    {
        team_enter(&team);
        if (omp_get_thread_num() == 1) {
            inner_team();
            KEEP_FRAME();
        } else {
            IN_STATE(BLOCKED) truth_sleep(UNIT * 3);
        }
    }
    omp_set_max_active_levels(1);
}

NOINLINE static void league_member(void)
{
    account_now = ACCOUNT_NONE; /* a worker of earlier teams leads one now */
    WITH_TEAM
#pragma omp parallel num_threads(1)
    {
        team_enter(&team);
        WORK(UNIT * 2);
    }
}

NOINLINE static void host_teams(void)
{
#pragma omp teams num_teams(2) thread_limit(1)
    league_member();
    KEEP_FRAME();
}

NOINLINE static void *first_primary(void *unused)
{
    WITH_TEAM
#pragma omp parallel num_threads(2)
    {
        team_enter(&team);
        if (omp_get_thread_num() == 1)
            IN_STATE(BLOCKED) truth_sleep(UNIT * 3);
    }
    return unused;
}

NOINLINE static void second_primary(void)
{
    WITH_TEAM
#pragma omp parallel num_threads(2)
    {
        team_enter(&team);
        if (omp_get_thread_num() == 1)
            WORK(UNIT * 3);
    }
}

NOINLINE static void two_primaries(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, first_primary, NULL);
    second_primary();
    pthread_join(thread, NULL);
}

NOINLINE static void exits(void)
{
    int waiting = 0;

#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) {
        __atomic_store_n(&waiting, 1, __ATOMIC_RELEASE);
    } else {
        WORK_UNTIL(waiting);
        double start = truth_now();
        struct timespec date;

        WORK(UNIT * 5);
        account_add(ACCOUNT_BARRIER, truth_now() - start);
        /* The worker waits on during the exit, which the program cannot time. */
        clock_gettime(CLOCK_REALTIME, &date);
        printf("truth ended at %ld.%09ld\n", date.tv_sec, date.tv_nsec);
        account_print("exits");
        exit(0);
    }
}

#define RUN(shape) \
    shape();       \
    account_print(#shape)

int main(void)
{
#pragma omp parallel
    never = 0;
    truth_sleep(UNIT / 4); /* until the worker has left that region too */
    RUN(serialized);
    RUN(serialized_inside);
    RUN(nested);
    RUN(resized);
    RUN(host_teams);
    RUN(two_primaries);
    exits();
    return 1;
}
