/* Two ranks on hosts whose clocks differ. Rank 0 waits for rank 1 at every step. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "store/merge/align.h"
#include "tests/unit/support/made_up.h"
#include "tests/unit/support/profiles.h"
#include "tests/unit/support/scratch.h"

#define START_NS 1800000000000000000LL
#define LATE_START_MS 30

struct job {
    const char *call;
    bool has_init;
    int32_t second_rank;
    int64_t skew_ms;
};

static unsigned spend(struct profile *profile, unsigned now_ms, unsigned ms, enum state state,
                      const char *stack)
{
    return made_up_phase(profile, 0, now_ms, ms, &(struct made_up_activity){state, stack, 0}, 1);
}

static void write_rank(const struct job *job, bool is_late, bool late_rank_borrows)
{
    g_autoptr(Profile) profile = made_up_profile(1000);
    g_autofree char *call = g_strdup_printf("main a.c:7;{mpi}%s", job->call);

    made_up_process(profile, 100, 0);
    profile_process(profile, 0)->rank = is_late ? job->second_rank : 0;
    profile_process(profile, 0)->host = profile_intern_string(profile, is_late ? "b" : "a");
    profile->recording.started_unix_ns = START_NS + is_late * (LATE_START_MS + job->skew_ms) * MS;

    unsigned now_ms =
        spend(profile, 0, 100 - is_late * LATE_START_MS, job->has_init ? STATE_MPI : STATE_WORK,
              job->has_init ? "main a.c:2;{mpi}MPI_Init" : "main a.c:2");
    for (unsigned step = 0; step < 40; step++) {
        now_ms = spend(profile, now_ms, 5, STATE_WORK, "main a.c:4;smooth a.c:20");
        now_ms = spend(profile, now_ms, 6 + step * step % 17, is_late ? STATE_WORK : STATE_MPI,
                       is_late ? "main a.c:5;chemistry a.c:30" : call);
    }
    /* A last sleep that was not looked at, and has borrowed an earlier one's stack. */
    if (job->has_init && is_late == late_rank_borrows) {
        now_ms = spend(profile, now_ms, 1, STATE_MPI, "main a.c:2;{mpi}MPI_Init");
        spend(profile, now_ms, 1, STATE_WORK, "main a.c:9");
    }
    must_write(profile, is_late ? "1" : "0");
}

static void expect_once(struct job job, int64_t later_ms, const char *note, bool late_rank_borrows)
{
    g_autoptr(Profile) merged = profile_new();
    uint64_t starts[] = {START_NS, START_NS + (LATE_START_MS + job.skew_ms) * MS};

    write_rank(&job, false, late_rank_borrows);
    write_rank(&job, true, late_rank_borrows);
    assert_true(align_ranks((const char *[]){"0", "1", NULL}, starts, merged, NULL));
    assert_int_equal(starts[1] - starts[0], later_ms * MS);
    assert_int_equal(merged->notes->len, note != NULL);
    if (note)
        assert_non_null(
            strstr(profile_string(merged, g_array_index(merged->notes, uint32_t, 0)), note));
}

/* note is NULL if there should be none. */
static void expect(struct job job, int64_t later_ms, const char *note)
{
    expect_once(job, later_ms, note, false);
    expect_once(job, later_ms, note, true);
}

static void collectives_align_recordings_that_began_after_init(void **state G_GNUC_UNUSED)
{
    expect((struct job){"MPI_Allreduce", false, 1, -86400000}, LATE_START_MS, "collective calls");
    expect((struct job){"MPI_Allreduce", false, 1, 7}, LATE_START_MS, "collective calls");
}

static void init_aligns_a_program_with_no_collectives(void **state G_GNUC_UNUSED)
{
    expect((struct job){"MPI_Recv", true, 1, 5000}, LATE_START_MS, "end of MPI_Init");
}

static void clocks_that_agree_are_kept(void **state G_GNUC_UNUSED)
{
    expect((struct job){"MPI_Allreduce", false, 1, 0}, LATE_START_MS, NULL);
    expect((struct job){"MPI_Recv", true, 1, 0}, LATE_START_MS, NULL);
}

static void clocks_that_cannot_be_checked_are_said_to_be(void **state G_GNUC_UNUSED)
{
    expect((struct job){"MPI_Recv", false, 1, 70}, LATE_START_MS + 70, "Nothing shows");
}

static void two_jobs_stay_apart(void **state G_GNUC_UNUSED)
{
    expect((struct job){"MPI_Allreduce", true, 0, 5000}, LATE_START_MS + 5000, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(collectives_align_recordings_that_began_after_init),
        SCRATCH_TEST(init_aligns_a_program_with_no_collectives),
        SCRATCH_TEST(clocks_that_agree_are_kept),
        SCRATCH_TEST(clocks_that_cannot_be_checked_are_said_to_be),
        SCRATCH_TEST(two_jobs_stay_apart),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
