/* What a new profile does to the files around it, and what their moving does to it. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utime.h>

#include <cmocka.h>

#include "store/store.h"
#include "tests/unit/support/made_up.h"
#include "tests/unit/support/profiles.h"
#include "tests/unit/support/scratch.h"

enum outcome {
    GOOD,
    EMPTY,
    TYPO,
    CRASH,
    INTERRUPT,
    KILLED
};

static void end_run(struct profile *profile, enum outcome outcome)
{
    static const struct ending endings[] = {
        [GOOD] = {ENDING_EXIT, 0},
        [EMPTY] = {ENDING_EXIT, 0},
        [TYPO] = {ENDING_EXIT, 127},
        [CRASH] = {ENDING_SIGNAL, SIGSEGV},
        [INTERRUPT] = {ENDING_SIGNAL, SIGINT},
        [KILLED] = {0},
    };

    if (outcome == TYPO)
        profile->recording.samples = 1;
    else if (outcome != EMPTY)
        random_profile_charge(profile, 1, 0, 10);
    profile->recording.complete = outcome != KILLED;
    profile->recording.ending = endings[outcome];
}

static void record(int32_t pid, enum outcome outcome)
{
    g_autoptr(Profile) profile = random_profile_new(pid, 2);
    g_autofree char *path = NULL;

    if (outcome == KILLED && fork() > 0) {
        wait(NULL);
        return;
    }
    struct profile_writer *writer = profile_writer_open("a", profile, NULL);
    end_run(profile, outcome);
    if (outcome == KILLED) {
        profile_writer_commit(writer, NULL);
        raise(SIGKILL);
    }
    assert_true(profile_writer_close_run(writer, &path, NULL));

    g_autoptr(Profile) stored = must_read(path);
    assert_int_equal(profile_process(stored, 0)->pid, pid);
}

/* The pids in a, a.old, a.new and a.failed; - for no file. */
static void assert_runs(const char *expected)
{
    static const char *const names[] = {"a", "a.old", "a.new", "a.failed"};
    char pids[] = "----";

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autoptr(Profile) profile = profile_read(names[i], NULL);

        if (profile)
            pids[i] = (char)('0' + profile_process(profile, 0)->pid);
    }
    assert_string_equal(pids, expected);
}

static void a_false_start_displaces_nothing(void **state G_GNUC_UNUSED)
{
    record(1, GOOD);
    record(2, GOOD);
    record(3, TYPO);
    record(4, EMPTY);
    record(5, TYPO);
    assert_runs("215-");

    g_autofree char *later = profile_later_run("a");
    assert_string_equal(later, "a.new");
    record(6, INTERRUPT);
    assert_runs("62--");
    assert_null(profile_later_run("a"));
}

static void crashes_are_kept_and_so_is_the_last_good_run(void **state G_GNUC_UNUSED)
{
    record(1, GOOD);
    record(2, CRASH);
    assert_runs("21--");
    record(3, CRASH);
    assert_runs("31-2");
    record(4, TYPO);
    assert_runs("3142");
    record(5, GOOD);
    assert_runs("51-3");

    record(6, CRASH);
    record(7, KILLED);
    utime("a", &(struct utimbuf){1, 1});
    record(8, GOOD);
    assert_runs("85-7");
}

static void a_killed_recorder_displaces_nothing_and_its_run_is_kept(void **state G_GNUC_UNUSED)
{
    record(1, GOOD);
    record(2, GOOD);
    record(3, KILLED);
    assert_runs("213-");
    record(4, TYPO);
    record(5, TYPO);
    assert_runs("2153");
}

static void other_files_are_never_touched(void **state G_GNUC_UNUSED)
{
    static const char *const names[] = {"a.old",         "a.new",     "a.failed",
                                        "a-journal",     "a-wal",     "a.old-journal",
                                        "a.new-journal", "a.new-wal", "a"};
    g_autoptr(Profile) profile = random_profile_new(2, 2);
    GError *error = NULL;

    record(1, GOOD);
    assert_false(profile_write(profile, "a-journal", &error));
    assert_error_says(&error, "part of another profile");
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *text = NULL;

        g_file_set_contents(names[i], "precious", -1, NULL);
        assert_false(profile_write(profile, "a", &error));
        assert_error_says(&error, "which is not an ompbpf profile");
        assert_true(g_file_get_contents(names[i], &text, NULL, NULL));
        assert_string_equal(text, "precious");
        unlink(names[i]);
    }
}

static void an_empty_file_is_replaced_by_a_private_one(void **state G_GNUC_UNUSED)
{
    struct stat status;

    g_file_set_contents("a", "", 0, NULL);
    record(1, GOOD);
    assert_runs("1---");
    assert_int_equal(stat("a", &status), 0);
    assert_int_equal(status.st_mode & ALLPERMS, 0600);
}

/* Writes d/a, while from is renamed or, if to is NULL, removed. */
static void assert_survives(const char *from, const char *to, const char *expected_end)
{
    g_autoptr(Profile) profile = random_profile_new(1, 2);
    g_autofree char *path = NULL;

    mkdir("d", 0700);
    struct profile_writer *writer = profile_writer_open("d/a", profile, NULL);
    random_profile_charge(profile, 1, 0, 100);
    assert_true(profile_writer_commit(writer, NULL));
    assert_int_equal(to ? rename(from, to) : unlink(from), 0);
    random_profile_charge(profile, 2, 100, 200);
    assert_true(profile_writer_commit(writer, NULL));
    assert_true(profile_writer_close_run(writer, &path, NULL));
    assert_true(g_str_has_suffix(path, expected_end));

    g_autoptr(Profile) stored = must_read(path);
    g_autofree char *expected = describe_totals(profile);
    g_autofree char *timeline = describe_timeline(stored, 0, UINT64_MAX);
    assert_string_equal(timeline, expected);
}

static void a_recording_follows_its_file(void **state G_GNUC_UNUSED)
{
    assert_survives("d/a", "b", "/b");
    assert_survives("d/a", NULL, "d/a");
    assert_survives("d/a", "c", "d/a");
    assert_survives("d/a.new", "e", "/e");
    assert_survives("d", "f", "/f/a");
    assert_true(g_file_test("f/a.old", G_FILE_TEST_EXISTS));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_false_start_displaces_nothing),
        SCRATCH_TEST(crashes_are_kept_and_so_is_the_last_good_run),
        SCRATCH_TEST(a_killed_recorder_displaces_nothing_and_its_run_is_kept),
        SCRATCH_TEST(other_files_are_never_touched),
        SCRATCH_TEST(an_empty_file_is_replaced_by_a_private_one),
        SCRATCH_TEST(a_recording_follows_its_file),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
