/* Blame and efficiency across ranks whose every tick is known. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "profile/place.h"
#include "query/summary.h"
#include "tests/unit/support/made_up.h"

#define TEAM 3
#define IN_MPI "main a.c:7;{mpi}MPI_Barrier"

static const struct made_up_activity waiting[TEAM] = {
    {STATE_MPI, IN_MPI, 0}, {STATE_IDLE, "", 0}, {STATE_IDLE, "", 0}};
static const struct made_up_activity reading[TEAM] = {
    {STATE_BLOCKED, "main a.c:3;input a.c:30", 0}, {STATE_IDLE, "", 0}, {STATE_IDLE, "", 0}};
static const struct made_up_activity solving[TEAM] = {
    {STATE_WORK, "main a.c:5;{parallel}solve a.c:20", 0},
    {STATE_WORK, "main a.c:5;{parallel}solve a.c:20", 0},
    {STATE_WORK, "main a.c:5;{parallel}solve a.c:20", 0},
};

static uint32_t add_process(struct profile *profile, int32_t rank, unsigned threads)
{
    uint32_t first =
        made_up_process(profile, 100 * (1 + (int32_t)profile->processes->len), threads);

    profile_process(profile, profile->processes->len - 1)->rank = rank;
    return first;
}

/* The rank does one thing for ms, and then another for as long. */
static void add_rank(struct profile *profile, int32_t rank, unsigned ms,
                     const struct made_up_activity *first, const struct made_up_activity *second)
{
    uint32_t thread = add_process(profile, rank, TEAM);

    made_up_phase(profile, thread, 0, ms, first, TEAM);
    made_up_phase(profile, thread, ms, ms, second, TEAM);
}

/* For a function, or for all if it is NULL. Only the waits that MPI holds up are counted. */
static uint64_t blame_ns(struct profile *profile, const struct filter *filter, const char *function)
{
    g_autoptr(Selection) selection = selection_new(profile, filter, NULL);
    uint64_t sum = 0;

    for (guint i = 0; i < selection->totals->len; i++) {
        const struct total *total = selection_total(selection, i);
        const struct context *context = profile_context(profile, total->context);

        if (context->measure == MEASURE_BLAME &&
            (context->flags & CONTEXT_OTHER_RANK || context->cause_state == STATE_MPI) &&
            (!function ||
             g_str_equal(function,
                         place_function(profile, place_culprit(profile, context->stack)))))
            sum += total->amount;
    }
    return sum;
}

/* The run is longer than one stretch of the timeline. */
static void busy_ranks_share_equally_and_idle_workers_follow(void **state G_GNUC_UNUSED)
{
    const uint64_t ms = 20000;
    g_autoptr(Profile) profile = made_up_profile(2 * ms);

    add_rank(profile, 0, ms, waiting, waiting);
    add_rank(profile, 1, ms, solving, waiting);
    add_rank(profile, 2, ms, reading, waiting);
    assert_int_equal(blame_ns(profile, NULL, NULL), ms * MS * TEAM * 4);
    assert_int_equal(blame_ns(profile, NULL, "MPI_Barrier"), ms * MS * TEAM * 3);
    assert_float_equal(blame_ns(profile, NULL, "input") / 1e9, ms * TEAM / 2e3, 1e-3);
    assert_float_equal(blame_ns(profile, NULL, "solve") / 1e9, ms * TEAM / 2e3, 1e-3);
}

static void filters_choose_the_waits_and_not_the_culprits(void **state G_GNUC_UNUSED)
{
    g_autoptr(Profile) profile = made_up_profile(200);

    add_rank(profile, 0, 100, waiting, solving);
    add_rank(profile, 1, 100, solving, solving);
    assert_int_equal(blame_ns(profile, &(struct filter){.ranks = "0"}, "solve"), 100 * MS * TEAM);
    assert_int_equal(blame_ns(profile, &(struct filter){.ranks = "1"}, NULL), 0);
    assert_int_equal(blame_ns(profile, &(struct filter){.from_ns = 90 * MS}, "solve"),
                     10 * MS * TEAM);
}

static void scripts_and_the_librarys_threads_are_no_culprits(void **state G_GNUC_UNUSED)
{
    g_autoptr(Profile) profile = made_up_profile(100);
    const struct made_up_activity script = {STATE_BLOCKED, "shell a.c:1", 0};
    const struct made_up_activity rank[] = {{STATE_WORK, "main a.c:3;plain a.c:9", 0},
                                            {STATE_WORK, "{mpi}progress", 0}};

    made_up_phase(profile, add_process(profile, 1, 0), 0, 100, &script, 1);
    made_up_phase(profile, add_process(profile, 0, 0), 0, 100, waiting, 1);

    uint32_t thread = add_process(profile, 1, 2);
    profile_thread(profile, thread)->openmp = profile_thread(profile, thread + 1)->openmp = false;
    made_up_phase(profile, thread, 0, 100, rank, 2);
    assert_int_equal(blame_ns(profile, NULL, "plain"), 100 * MS);
}

static void expect_efficiency(struct profile *profile, double load_balance, double serialization,
                              double transfer)
{
    g_autoptr(Selection) selection = selection_new(profile, NULL, NULL);
    g_autoptr(Summary) summary = summary_new(selection);

    assert_float_equal(summary->efficiency.mpi.load_balance, load_balance, 1e-6);
    assert_float_equal(summary->efficiency.mpi.serialization, serialization, 1e-6);
    assert_float_equal(summary->efficiency.mpi.transfer, transfer, 1e-6);
    assert_float_equal(summary->efficiency.parallel, load_balance * serialization * transfer, 1e-6);
}

static void each_loss_has_its_own_factor(void **state G_GNUC_UNUSED)
{
    g_autoptr(Profile) uneven = made_up_profile(200);
    g_autoptr(Profile) in_turn = made_up_profile(200);
    g_autoptr(Profile) talking = made_up_profile(200);

    add_rank(uneven, 0, 100, solving, waiting);
    add_rank(uneven, 1, 100, solving, solving);
    expect_efficiency(uneven, 0.75, 1, 1);
    add_rank(in_turn, 0, 100, solving, waiting);
    add_rank(in_turn, 1, 100, waiting, solving);
    expect_efficiency(in_turn, 1, 0.5, 1);
    add_rank(talking, 0, 100, solving, waiting);
    add_rank(talking, 1, 100, solving, waiting);
    expect_efficiency(talking, 1, 1, 0.5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(busy_ranks_share_equally_and_idle_workers_follow),
        cmocka_unit_test(filters_choose_the_waits_and_not_the_culprits),
        cmocka_unit_test(scripts_and_the_librarys_threads_are_no_culprits),
        cmocka_unit_test(each_loss_has_its_own_factor),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
