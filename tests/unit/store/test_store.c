/* Writing a profile's file: what reaches it, when, and what happens to the files around it. */
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "store/store.h"
#include "tests/unit/support/made_up.h"
#include "tests/unit/support/profiles.h"
#include "tests/unit/support/scratch.h"

#define NOBODY 65534

static struct profile *sample(int32_t pid)
{
    struct profile *profile = random_profile_new(pid, 4);

    random_profile_charge(profile, pid, 0, 2500);
    return profile;
}

static void write_sample(int32_t pid, const char *path)
{
    g_autoptr(Profile) profile = sample(pid);

    must_write(profile, path);
}

static int32_t pid_in(const char *path)
{
    g_autoptr(Profile) profile = must_read(path);

    return profile_process(profile, 0)->pid;
}

static void assert_holds(const char *path, const char *expected)
{
    g_autoptr(Profile) stored = must_read(path);
    g_autofree char *totals = describe_totals(stored);
    g_autofree char *timeline = describe_timeline(stored, 0, UINT64_MAX);

    assert_string_equal(totals, expected);
    assert_string_equal(timeline, expected);
}

static unsigned files_here(void)
{
    g_autoptr(GDir) folder = g_dir_open(".", 0, NULL);
    unsigned count = 0;

    while (g_dir_read_name(folder))
        count++;
    return count;
}

static void everything_comes_back(void **state G_GNUC_UNUSED)
{
    g_autoptr(Profile) profile = sample(100);
    g_autofree char *expected = describe_totals(profile);

    profile->recording.started_unix_ns = 1800000000123456789;
    profile_thread(profile, 1)->thread_num = UNKNOWN;
    profile_process(profile, 0)->command = profile_intern_string(profile, "./a 'é\"\n\xff");
    profile_set_region_calls(profile, 0, 1, UINT64_MAX);
    profile_add_note(profile, "a note");
    must_write(profile, "file:a?b.data");
    assert_holds("file:a?b.data", expected);

    g_autoptr(Profile) stored = must_read("file:a?b.data");
    assert_memory_equal(&stored->recording, &profile->recording, sizeof(struct recording));
    assert_int_equal(profile_thread(stored, 1)->thread_num, UNKNOWN);
    assert_string_equal(profile_string(stored, profile_process(stored, 0)->command),
                        "./a 'é\"\\x0a\\xff");
    assert_int_equal(g_array_index(stored->region_calls, struct region_calls, 0).calls, UINT64_MAX);
    assert_string_equal(profile_string(stored, g_array_index(stored->notes, uint32_t, 0)),
                        "a note");

    must_write(stored, "copy");
    assert_holds("copy", expected);
}

static void each_commit_can_be_read(void **state G_GNUC_UNUSED)
{
    g_autoptr(Profile) profile = random_profile_new(100, 3);

    profile->recording.complete = false;
    struct profile_writer *writer = profile_writer_open("a", profile, NULL);
    assert_holds("a", "");
    for (unsigned i = 0; i < 12; i++) {
        random_profile_charge(profile, i, i * 300, (i + 1) * 300);
        profile_thread(profile, 0)->cpu_count = i;
        assert_true(profile_writer_commit(writer, NULL));

        g_autofree char *expected = describe_totals(profile);
        g_autofree char *kept = describe_timeline(profile, 0, UINT64_MAX);
        g_autoptr(Profile) stored = must_read("a");
        assert_holds("a", expected);
        assert_string_equal(kept, "");
        assert_int_equal(profile_thread(stored, 0)->cpu_count, i);
        assert_false(stored->recording.complete);
    }
    profile->recording.complete = true;
    assert_true(profile_writer_close(writer, NULL));

    g_autoptr(Profile) stored = must_read("a");
    assert_true(stored->recording.complete);
    assert_int_equal(files_here(), 1);
}

static uint64_t bytes_written(void)
{
    g_autofree char *text = NULL;

    assert_true(g_file_get_contents("/proc/self/io", &text, NULL, NULL));
    return g_ascii_strtoull(g_strrstr(text, "wchar:") + sizeof("wchar:"), NULL, 10);
}

static void a_commit_writes_little_more_than_what_changed(void **state G_GNUC_UNUSED)
{
    g_autoptr(Profile) profile = random_profile_new(100, 20000);

    profile->recording.complete = false;
    random_profile_charge(profile, 1, 0, 8);
    uint64_t start = bytes_written();
    struct profile_writer *writer = profile_writer_open("a", profile, NULL);
    uint64_t opened = bytes_written();

    profile_charge(profile, 8, 777, 1, MS);
    profile_thread(profile, 12345)->openmp = false;
    assert_true(profile_writer_commit(writer, NULL));
    assert_true(opened - start > 1000000);
    assert_in_range(bytes_written() - opened, 1, 100000);
    assert_true(profile_writer_close(writer, NULL));
}

static void a_reader_does_not_hold_up_a_commit(void **state G_GNUC_UNUSED)
{
    g_autoptr(Profile) profile = random_profile_new(100, 2);
    struct profile_writer *writer = profile_writer_open("a", profile, NULL);
    sqlite3 *reader;

    sqlite3_open("a", &reader);
    assert_int_equal(sqlite3_exec(reader, "BEGIN; SELECT * FROM threads", NULL, NULL, NULL), 0);
    for (unsigned i = 0; i < 3; i++) {
        random_profile_charge(profile, i, i * 100, (i + 1) * 100);
        assert_true(profile_writer_commit(writer, NULL));
    }
    sqlite3_close(reader);
    assert_true(profile_writer_close(writer, NULL));

    g_autofree char *expected = describe_totals(profile);
    assert_holds("a", expected);
}

static void the_previous_file_is_kept(void **state G_GNUC_UNUSED)
{
    for (int32_t pid = 1; pid <= 3; pid++)
        write_sample(pid, "a");
    assert_int_equal(pid_in("a"), 3);
    assert_int_equal(pid_in("a.old"), 2);
    assert_int_equal(files_here(), 2);
}

static void discarding_leaves_both_earlier_files(void **state G_GNUC_UNUSED)
{
    g_autoptr(Profile) profile = sample(3);

    write_sample(1, "a");
    write_sample(2, "a");
    profile_writer_discard(profile_writer_open("a", profile, NULL));
    assert_int_equal(pid_in("a"), 2);
    assert_int_equal(pid_in("a.old"), 1);
    assert_int_equal(files_here(), 2);
}

static void assert_unwritable(const char *path, const char *text)
{
    g_autoptr(Profile) profile = random_profile_new(1, 1);
    GError *error = NULL;

    assert_false(profile_write(profile, path, &error));
    assert_error_says(&error, text);
}

static void only_a_regular_file_is_replaced(void **state G_GNUC_UNUSED)
{
    write_sample(1, "a");
    assert_int_equal(mkdir("folder", 0700) | mkdir("a.old", 0700) | mkfifo("pipe", 0600), 0);
    assert_int_equal(symlink("pipe", "link") | symlink("nothing", "dangling"), 0);
    assert_unwritable("folder", "it is a folder");
    assert_unwritable("pipe", "not a regular file");
    assert_unwritable("link", "not a regular file");
    assert_unwritable("dangling", "a link to nothing");
    assert_unwritable("a", "a.old, which is not an ompbpf profile");
    assert_unwritable("missing/a", "No such file");
    assert_unwritable("missing/", "No such file");
    assert_unwritable("", "No such file");
    assert_int_equal(pid_in("a"), 1);
    assert_int_equal(files_here(), 6);
}

static void a_link_is_followed(void **state G_GNUC_UNUSED)
{
    write_sample(1, "a");
    assert_int_equal(symlink("a", "link"), 0);
    write_sample(2, "link");
    assert_true(g_file_test("link", G_FILE_TEST_IS_SYMLINK));
    assert_int_equal(pid_in("a"), 2);
    assert_int_equal(pid_in("a.old"), 1);
}

static void a_file_that_is_being_written_is_left_alone(void **state G_GNUC_UNUSED)
{
    g_autoptr(Profile) profile = sample(7);
    struct profile_writer *writer = profile_writer_open("a", profile, NULL);

    assert_unwritable("a", "another ompbpf is writing it");
    assert_true(profile_writer_close(writer, NULL));
    assert_int_equal(pid_in("a"), 7);
}

static void a_dash_is_the_standard_stream(void **state G_GNUC_UNUSED)
{
    int saved_output = dup(STDOUT_FILENO);
    int file = open("captured", O_RDWR | O_CREAT, 0600);

    dup2(file, STDOUT_FILENO);
    write_sample(5, "-");
    dup2(saved_output, STDOUT_FILENO);
    lseek(file, 0, SEEK_SET);
    dup2(file, STDIN_FILENO);

    g_autoptr(Profile) profile = sample(5);
    g_autofree char *expected = describe_totals(profile);
    assert_holds("-", expected);
    assert_int_equal(files_here(), 1);
}

static void a_failed_commit_leaves_the_previous_one(void **state G_GNUC_UNUSED)
{
    g_autoptr(Profile) profile = sample(1);
    g_autofree char *expected = describe_totals(profile);
    struct profile_writer *writer = profile_writer_open("a", profile, NULL);
    GError *error = NULL;
    g_autofree char *path = NULL;
    struct rlimit unlimited;
    struct stat status;

    stat("a", &status);
    getrlimit(RLIMIT_FSIZE, &unlimited);
    signal(SIGXFSZ, SIG_IGN);
    random_profile_charge(profile, 2, 2500, 20000);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){status.st_size + 10000, unlimited.rlim_max});
    bool committed = profile_writer_commit(writer, &error);
    setrlimit(RLIMIT_FSIZE, &unlimited);

    assert_false(committed);
    assert_error_says(&error, "cannot write a: File too large");
    assert_false(profile_writer_close_run(writer, &path, &error));
    assert_error_says(&error, "File too large");
    assert_holds("a", expected);
}

/* The transaction outgrows SQLite's cache, so the file itself has been changed. */
static void die_inside_a_commit(struct profile *profile)
{
    struct profile_writer *writer = profile_writer_open("a", profile, NULL);

    made_up_process(profile, 1000, 20000);
    random_profile_charge(profile, 2, 2500, 2520);
    profile_writer_stage(writer, NULL);
    raise(SIGKILL);
}

static void a_commit_cut_short_is_undone_without_writing(void **state G_GNUC_UNUSED)
{
    g_autoptr(Profile) profile = sample(1);
    g_autofree char *expected = describe_totals(profile);
    bool root = geteuid() == 0;

    profile->recording.complete = false;
    if (fork() == 0)
        die_inside_a_commit(profile);
    wait(NULL);
    assert_true(g_file_test("a-journal", G_FILE_TEST_EXISTS));

    assert_int_equal(chmod(".", 0555) | chmod("a", 0444) | chmod("a-journal", 0444), 0);
    assert_true(!root || seteuid(NOBODY) == 0);
    g_autoptr(Profile) stored = profile_read("a", NULL);
    assert_true(!root || seteuid(0) == 0);
    chmod(".", 0700);
    assert_true(stored && !stored->recording.complete);
    assert_holds("a", expected);

    write_sample(2, "a");
    assert_int_equal(pid_in("a"), 2);
    assert_holds("a.old", expected);
}

/* SQLite deletes the file that a journal's trailer names, once it has rolled the journal back. */
static void a_journal_cannot_have_another_file_deleted(void **state G_GNUC_UNUSED)
{
    /* A page number, the name, its length, the sum of its bytes, and SQLite's magic number. */
    static const char trailer[] = "\0\0\0\0"
                                  "b"
                                  "\0\0\0\1"
                                  "\0\0\0b"
                                  "\xd9\xd5\x05\xf9\x20\xa1\x63\xd7";
    g_autoptr(Profile) profile = sample(1);

    if (fork() == 0)
        die_inside_a_commit(profile);
    wait(NULL);
    g_file_set_contents("b", "precious", -1, NULL);

    int journal = open("a-journal", O_WRONLY | O_APPEND);
    assert_int_equal(write(journal, trailer, sizeof(trailer) - 1), sizeof(trailer) - 1);
    close(journal);
    assert_int_equal(pid_in("a"), 1);
    assert_true(g_file_test("b", G_FILE_TEST_EXISTS));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(everything_comes_back),
        SCRATCH_TEST(each_commit_can_be_read),
        SCRATCH_TEST(a_commit_writes_little_more_than_what_changed),
        SCRATCH_TEST(a_reader_does_not_hold_up_a_commit),
        SCRATCH_TEST(the_previous_file_is_kept),
        SCRATCH_TEST(discarding_leaves_both_earlier_files),
        SCRATCH_TEST(only_a_regular_file_is_replaced),
        SCRATCH_TEST(a_link_is_followed),
        SCRATCH_TEST(a_file_that_is_being_written_is_left_alone),
        SCRATCH_TEST(a_dash_is_the_standard_stream),
        SCRATCH_TEST(a_failed_commit_leaves_the_previous_one),
        SCRATCH_TEST(a_commit_cut_short_is_undone_without_writing),
        SCRATCH_TEST(a_journal_cannot_have_another_file_deleted),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
