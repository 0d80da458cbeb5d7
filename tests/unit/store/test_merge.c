#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <unistd.h>

#include <cmocka.h>

#include "profile/timeline.h"
#include "store/merge/merge.h"
#include "store/store.h"
#include "tests/unit/support/made_up.h"
#include "tests/unit/support/profiles.h"
#include "tests/unit/support/scratch.h"

#define START_NS 1800000000000000000ULL
#define FILES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Each rank meets its stacks in another order, so the ids of no two agree. */
static struct profile *rank(int number)
{
    struct profile *profile = random_profile_new(100 * number, 1 + number);

    profile->recording.started_unix_ns = START_NS + number * 5000 * MS + 7;
    profile->recording.lost = number;
    random_profile_charge(profile, number, 0, 1000 + 200 * number);
    profile_set_region_calls(profile, 0, profile_context(profile, 1)->region, number);
    profile_add_note(profile, "said by all");
    return profile;
}

/* Writes the files "1", "2" and "3". Returns their totals, which sort by pid. */
static char *write_ranks(void)
{
    GString *totals = g_string_new(NULL);

    for (int number = 1; number <= 3; number++) {
        g_autoptr(Profile) profile = rank(number);
        g_autofree char *text = describe_totals(profile);

        must_write(profile, (char[]){'0' + number, 0});
        g_string_append(totals, text);
    }
    return g_string_free(totals, FALSE);
}

static void must_merge(const char *const *inputs, const char *output)
{
    struct merge_result result;
    GError *error = NULL;

    if (!profiles_merge(inputs, output, &result, &error))
        fail_msg("%s", error->message);
}

static void assert_refused(const char *const *inputs, const char *output, const char *text)
{
    struct merge_result result;
    GError *error = NULL;

    assert_false(profiles_merge(inputs, output, &result, &error));
    assert_error_says(&error, text);
}

static void assert_is_all_ranks(const char *path, const char *expected)
{
    g_autoptr(Profile) merged = must_read(path);
    g_autoptr(Profile) second = rank(2);
    g_autofree char *totals = describe_totals(merged);
    g_autofree char *timeline = describe_timeline(merged, 0, UINT64_MAX);
    g_autofree char *second_totals = describe_totals(second);
    g_autofree char *second_range = describe_timeline(merged, 5000 * MS, 6400 * MS);
    uint64_t end_ns;

    assert_string_equal(totals, expected);
    assert_string_equal(timeline, expected);
    assert_string_equal(second_range, second_totals);
    assert_true(timeline_end_ns(merged, &end_ns, NULL));
    assert_int_equal(end_ns, 11600 * MS);
    assert_int_equal(merged->recording.wall_ns, 1600 * MS);
    assert_int_equal(merged->recording.started_unix_ns, START_NS + 5000 * MS + 7);
    assert_int_equal(merged->recording.lost, 6);
    assert_int_equal(merged->notes->len, 1);
    assert_int_equal(profile_stack_count(merged), profile_stack_count(second));
    assert_int_equal(merged->region_calls->len, 3);
    for (guint i = 0; i < 3; i++) {
        struct region_calls *row = &g_array_index(merged->region_calls, struct region_calls, i);

        assert_int_equal(row->calls * 100, profile_process(merged, row->process)->pid);
        assert_int_equal(profile_frame(merged, row->region)->pragma_line, 20);
    }
}

static void every_order_gives_the_same_totals_and_timeline(void **state G_GNUC_UNUSED)
{
    static const char *const orders[][4] = {
        {"1", "2", "3"}, {"1", "3", "2"}, {"2", "1", "3"},
        {"2", "3", "1"}, {"3", "1", "2"}, {"3", "2", "1"},
    };
    g_autofree char *expected = write_ranks();

    for (size_t i = 0; i < G_N_ELEMENTS(orders); i++) {
        must_merge(orders[i], "all");
        assert_is_all_ranks("all", expected);
    }
    must_merge(FILES("3", "2"), "some");
    must_merge(FILES("some", "1"), "all");
    assert_is_all_ranks("all", expected);
}

static void no_recording_counts_twice(void **state G_GNUC_UNUSED)
{
    g_free(write_ranks());

    g_autoptr(Profile) first = must_read("1");
    must_write(first, "copy");
    must_merge(FILES("1", "2"), "some");
    assert_refused(FILES("1", "2", "1"), "all", "1 is given twice");
    assert_refused(FILES("1", "./1"), "all", "1 and ./1 hold the same recording");
    assert_refused(FILES("1", "copy"), "all", "1 and copy hold the same recording");
    assert_refused(FILES("some", "3", "2"), "all", "some and 2 hold the same recording");
    assert_false(g_file_test("all", G_FILE_TEST_EXISTS));
}

static void no_input_is_overwritten(void **state G_GNUC_UNUSED)
{
    g_autofree char *expected = write_ranks();

    assert_int_equal(link("2", "hard") | symlink("2", "soft") | link("3", "1.old"), 0);
    assert_refused(FILES("1", "2"), "2", "both an input and the output");
    assert_refused(FILES("1", "2"), "hard", "both an input and the output");
    assert_refused(FILES("1", "2"), "soft", "both an input and the output");
    assert_refused(FILES("1.old", "2"), "1", "would be replaced");
    must_merge(FILES("1", "2", "1.old"), "all");
    assert_is_all_ranks("all", expected);
}

static void a_failure_half_way_leaves_the_output_as_it_was(void **state G_GNUC_UNUSED)
{
    g_autofree char *expected = write_ranks();
    g_autoptr(Profile) late = rank(4);

    late->recording.started_unix_ns *= 2;
    must_write(late, "late");
    must_merge(FILES("1", "2", "3"), "all");
    assert_refused(FILES("1", "late"), "all", "ten years");
    assert_is_all_ranks("all", expected);
    assert_false(g_file_test("all.old", G_FILE_TEST_EXISTS));
}

static void unlike_recordings_keep_their_amounts_and_say_so(void **state G_GNUC_UNUSED)
{
    g_autoptr(Profile) slow = random_profile_new(100, 2);
    g_autoptr(Profile) fast = rank(2);

    slow->recording.frequency_hz = 97;
    slow->recording.complete = false;
    random_profile_charge(slow, 1, 0, 300);
    must_write(slow, "slow");
    must_write(fast, "fast");
    must_merge(FILES("fast", "slow"), "all");

    g_autoptr(Profile) merged = must_read("all");
    g_autofree char *slow_totals = describe_totals(slow);
    g_autofree char *fast_totals = describe_totals(fast);
    g_autofree char *expected = g_strconcat(slow_totals, fast_totals, NULL);
    g_autofree char *timeline = describe_timeline(merged, 0, UINT64_MAX);
    assert_string_equal(timeline, expected);
    assert_false(merged->recording.complete);
    assert_int_equal(merged->recording.frequency_hz, 97);
    assert_non_null(strstr(profile_string(merged, g_array_index(merged->notes, uint32_t, 1)),
                           "different rates"));
}

static void counts_of_different_events_are_not_added(void **state G_GNUC_UNUSED)
{
    g_autoptr(Profile) faults = rank(1);
    g_autoptr(Profile) cycles = rank(2);

    faults->recording.event = profile_intern_string(faults, "page-faults");
    cycles->recording.event = profile_intern_string(cycles, "cycles");
    must_write(faults, "1");
    must_write(cycles, "2");
    assert_refused(FILES("1", "2"), "all", "1 counts page-faults, but 2 counts cycles");
}

static void architectures_are_not_mixed(void **state G_GNUC_UNUSED)
{
    g_autoptr(Profile) other = rank(4);

    g_free(write_ranks());
    other->recording.architecture = profile_intern_string(other, "aarch64");
    must_write(other, "4");
    assert_refused(FILES("1", "4"), "all", "4 was recorded on aarch64");
}

static void one_failed_part_makes_a_failed_whole(void **state G_GNUC_UNUSED)
{
    for (int number = 1; number <= 3; number++) {
        g_autoptr(Profile) profile = rank(number);

        profile_set_command_ending(profile, 100 * number,
                                   (struct ending){ENDING_EXIT, number == 2 ? 7 : 0});
        must_write(profile, (char[]){'0' + number, 0});
    }
    must_merge(FILES("1", "2", "3"), "all");

    g_autoptr(Profile) merged = must_read("all");
    assert_int_equal(merged->recording.ending.code, 7);
    assert_false(ending_is_failure(profile_process(merged, 0)->ending));
    assert_true(ending_is_failure(profile_process(merged, 1)->ending));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(every_order_gives_the_same_totals_and_timeline),
        SCRATCH_TEST(no_recording_counts_twice),
        SCRATCH_TEST(no_input_is_overwritten),
        SCRATCH_TEST(a_failure_half_way_leaves_the_output_as_it_was),
        SCRATCH_TEST(unlike_recordings_keep_their_amounts_and_say_so),
        SCRATCH_TEST(architectures_are_not_mixed),
        SCRATCH_TEST(one_failed_part_makes_a_failed_whole),
        SCRATCH_TEST(counts_of_different_events_are_not_added),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
