/* Reading files that are damaged, foreign, or from another version. */
#include <fcntl.h>
#include <setjmp.h>
#include <sqlite3.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#include "profile/timeline.h"
#include "store/format.h"
#include "store/store.h"
#include "tests/unit/support/made_up.h"
#include "tests/unit/support/profiles.h"
#include "tests/unit/support/scratch.h"

static struct profile *write_sample(void)
{
    struct profile *profile = random_profile_new(100, 2);

    random_profile_charge(profile, 1, 0, 20);
    random_profile_charge(profile, 2, 1000, 1020);
    unlink("a");
    must_write(profile, "a");
    return profile;
}

static void write_sample_and_run(const char *sql)
{
    sqlite3 *connection;

    profile_free(write_sample());
    sqlite3_open("a", &connection);
    if (sqlite3_exec(connection, sql, NULL, NULL, NULL))
        fail_msg("%s: %s", sql, sqlite3_errmsg(connection));
    sqlite3_close(connection);
}

static void what_is_not_a_profile_is_named(void **state G_GNUC_UNUSED)
{
    g_file_set_contents("empty", "", 0, NULL);
    g_file_set_contents("text", "PERFILE2", -1, NULL);
    assert_int_equal(mkfifo("pipe", 0600), 0);
    assert_unreadable("missing", "cannot read missing: No such file");
    assert_unreadable("empty", "empty is empty");
    assert_unreadable("text", "text is not an ompbpf profile");
    assert_unreadable(".", "is a folder");
    assert_unreadable("pipe", "not a regular file");

    profile_free(write_sample());
    assert_int_equal(rename("pipe", "a-journal"), 0);
    assert_unreadable("a", "is not its journal");
}

static void each_kind_of_bad_content_is_named(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        {"PRAGMA application_id = 7", "not an ompbpf profile"},
        {"PRAGMA user_version = 4", "format 4, and this ompbpf reads formats up to 3"},
        {"PRAGMA journal_mode = WAL", "its header is not valid"},
        {"UPDATE stacks SET parent = id WHERE id = 2", "row 2 of the table stacks"},
        {"UPDATE stacks SET frame = 0", "row 1 of the table stacks"},
        {"UPDATE frames SET file = 9999", "row 1 of the table frames"},
        {"UPDATE frames SET line = -1", "row 1 of the table frames"},
        {"UPDATE frames SET line = 'x'", "row 1 of the table frames"},
        {"UPDATE strings SET text = 'same'", "row 2 of the table strings"},
        {"UPDATE strings SET text = NULL", "row 1 of the table strings"},
        {"UPDATE strings SET text = printf('%17000000s', '') WHERE id = 1", "too big"},
        {"UPDATE threads SET process = 1", "row 0 of the table threads"},
        {"UPDATE contexts SET state = 9", "row 1 of the table contexts"},
        {"UPDATE contexts SET stack = 1 << 32", "row 1 of the table contexts"},
        {"UPDATE totals SET entries = x'020101'", "row 0 of the table totals"},
        {"UPDATE totals SET entries = x'00ff7f01'", "row 0 of the table totals"},
        {"UPDATE totals SET entries = x'0001ffffffffffffffffff01000101'", "the table totals"},
        {"UPDATE recording SET wall_ns = wall_ns + 1", "recording does not match its checksum"},
        {"ALTER TABLE recording RENAME lost TO last", "recording does not match its checksum"},
        {"DELETE FROM frames WHERE id = 2", "row 2 of the table frames is missing"},
        {"DROP TABLE totals", "not those that it lists"},
        {"DELETE FROM contents WHERE name = 'totals'", "not those that it lists"},
        {"UPDATE contents SET row_count = 1e9 WHERE name = 'stacks'", "more than 2 GiB"},
        {"ALTER TABLE frames ADD big AS (zeroblob(1e9))", "its schema is not a profile's"},
        {"DROP TABLE notes; CREATE VIEW notes AS WITH RECURSIVE n(id) AS "
         "(SELECT 0 UNION ALL SELECT id + 1 FROM n) SELECT * FROM n",
         "its schema is not a profile's"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        write_sample_and_run(cases[i][0]);
        assert_unreadable("a", cases[i][1]);
    }
}

static void a_stack_past_the_limit_is_refused(void **state G_GNUC_UNUSED)
{
    g_autoptr(Profile) profile = random_profile_new(1, 1);
    uint32_t frame = made_up_frame(profile, "f");
    uint32_t stack = 0;

    for (int depth = 0; depth < MAX_STACK_DEPTH; depth++)
        stack = profile_intern_stack(profile, stack, frame);
    must_write(profile, "a");
    profile_free(must_read("a"));
    profile_intern_stack(profile, stack, frame);
    must_write(profile, "a");
    assert_unreadable("a", "deeper than the limit of 16384");
}

static void every_truncation_is_refused(void **state G_GNUC_UNUSED)
{
    struct stat status;

    profile_free(write_sample());
    stat("a", &status);
    for (off_t size = status.st_size - 1; size > 100; size -= 511) {
        assert_int_equal(truncate("a", size), 0);
        assert_unreadable("a", "its end is missing");
    }
}

static void add_amount(const struct span *span, void *sum)
{
    *(uint64_t *)sum += span->amount * (span->start_ns + span->thread + span->context);
}

/* NULL if the file is refused. */
static char *describe_file(void)
{
    g_autoptr(Profile) profile = profile_read("a", NULL);
    uint64_t sum = 0;

    if (!profile || !timeline_visit(profile, 0, UINT64_MAX, add_amount, &sum, NULL))
        return NULL;

    g_autofree char *totals = describe_totals(profile);
    return g_strdup_printf("%s %lu %lu", totals, sum, profile->recording.wall_ns);
}

static void a_flipped_bit_never_changes_a_number(void **state G_GNUC_UNUSED)
{
    g_autofree char *bytes = NULL;
    unsigned refusals = 0;
    gsize size;

    profile_free(write_sample());
    g_file_get_contents("a", &bytes, &size, NULL);

    g_autofree char *expected = describe_file();
    int fd = open("a", O_WRONLY);
    for (gsize at = 0; at < size; at += bytes[at] ? 1 : 31) {
        char flipped = bytes[at] ^ 1 << at % 8;

        assert_int_equal(pwrite(fd, &flipped, 1, at), 1);
        g_autofree char *found = describe_file();
        assert_int_equal(pwrite(fd, &bytes[at], 1, at), 1);
        if (found)
            assert_string_equal(found, expected);
        refusals += !found;
    }
    close(fd);
    assert_true(refusals > 1000);
}

static void the_timeline_is_not_read_until_it_is_needed(void **state G_GNUC_UNUSED)
{
    GError *error = NULL;
    uint64_t sum = 0;

    write_sample_and_run("UPDATE timeline SET runs = x'00' WHERE id = 1");

    g_autoptr(Profile) profile = must_read("a");
    assert_false(timeline_visit(profile, 0, UINT64_MAX, add_amount, &sum, &error));
    assert_error_says(&error, "a is damaged: the table timeline");
}

static void tables_of_other_versions_may_be_extra_or_absent(void **state G_GNUC_UNUSED)
{
    g_autoptr(Profile) profile = write_sample();
    g_autofree char *expected = describe_totals(profile);

    write_sample_and_run("CREATE TABLE later(id INTEGER PRIMARY KEY);"
                         "INSERT INTO contents VALUES('later', 0, 0);"
                         "ALTER TABLE notes ADD later INTEGER;"
                         "DROP TABLE region_calls;"
                         "DELETE FROM contents WHERE name = 'region_calls'");

    g_autoptr(Profile) stored = must_read("a");
    g_autofree char *totals = describe_totals(stored);
    assert_string_equal(totals, expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(what_is_not_a_profile_is_named),
        SCRATCH_TEST(each_kind_of_bad_content_is_named),
        SCRATCH_TEST(a_stack_past_the_limit_is_refused),
        SCRATCH_TEST(every_truncation_is_refused),
        SCRATCH_TEST(a_flipped_bit_never_changes_a_number),
        SCRATCH_TEST(the_timeline_is_not_read_until_it_is_needed),
        SCRATCH_TEST(tables_of_other_versions_may_be_extra_or_absent),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
