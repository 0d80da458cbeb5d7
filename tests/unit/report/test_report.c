/* The report's figures, filters and layout, on a run whose every tick is known. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/format.h"
#include "report/report.h"
#include "tests/unit/support/made_up.h"
#include "tests/unit/support/profiles.h"

#define IN_SOLVE "main src/a.c:9;{parallel}solve src/a.c:20"
#define IN_SMOOTH "main src/a.c:10;{parallel}smooth src/a.c:50"

/* One second of two threads: 200 ms serial, 600 ms in solve and 200 ms in smooth. */
static unsigned add_process(struct profile *profile, int32_t pid, unsigned start_ms)
{
    static const struct {
        unsigned ms;
        struct made_up_activity team[2];
    } phases[] = {
        {200, {{STATE_WORK, "main src/a.c:5;step src/a.c:31", 0}, {STATE_IDLE, "", 0}}},
        {300,
         {{STATE_WORK, IN_SOLVE ";step src/a.c:30;step src/a.c:31", 0},
          {STATE_WORK, IN_SOLVE ";step src/a.c:31", 0}}},
        {300, {{STATE_BARRIER, IN_SOLVE, 0}, {STATE_WORK, IN_SOLVE ";slow src/a.c:40", 0}}},
        {100, {{STATE_RUNTIME, IN_SMOOTH ";{runtime}dispatch", 0}, {STATE_WORK, IN_SMOOTH, 0}}},
        {100, {{STATE_BARRIER, IN_SMOOTH, 0}, {STATE_BARRIER, IN_SMOOTH, 0}}},
    };
    uint32_t first = made_up_process(profile, pid, 2);

    for (size_t i = 0; i < G_N_ELEMENTS(phases); i++)
        start_ms = made_up_phase(profile, first, start_ms, phases[i].ms, phases[i].team, 2);
    return start_ms;
}

static struct profile *sample(void)
{
    struct profile *profile = made_up_profile(1000);

    add_process(profile, 100, 0);
    return profile;
}

static json_t *json_of(struct profile *profile, struct filter filter)
{
    g_autoptr(Selection) selection = selection_new(profile, &filter, NULL);
    g_autoptr(Summary) summary = summary_new(selection);
    g_autoptr(VisibleStacks) visible = visible_stacks_new(profile, false);

    g_autoptr(Findings) findings = findings_new(summary, 0);

    return report_json(summary, visible, findings);
}

static char *text_of(struct profile *profile, bool colour)
{
    g_autoptr(Selection) selection = selection_new(profile, NULL, NULL);
    g_autoptr(Summary) summary = summary_new(selection);
    g_autoptr(VisibleStacks) visible = visible_stacks_new(profile, false);
    char *text = NULL;
    size_t size = 0;
    struct terminal terminal = {open_memstream(&text, &size), colour, TERMINAL_COLUMNS};

    g_autoptr(Findings) findings = findings_new(summary, 0);
    report_print(&terminal, summary, visible, false, findings);
    fclose(terminal.out);
    return text;
}

/* A path is keys and indexes, separated by dots. */
static json_t *at(json_t *value, const char *path)
{
    g_auto(GStrv) steps = g_strsplit(path, ".", -1);

    for (char **step = steps; *step; step++)
        value = json_is_array(value) ? json_array_get(value, strtoul(*step, NULL, 10))
                                     : json_object_get(value, *step);
    assert_non_null(value);
    return value;
}

#define assert_number(report, path, expected) \
    assert_float_equal(json_number_value(at(report, path)), expected, 1e-6)
#define assert_text(report, path, expected) \
    assert_string_equal(json_string_value(at(report, path)), expected)

static void efficiency_follows_its_formulas(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) profile = sample();
    json_auto_t *report = json_of(profile, (struct filter){0});

    assert_number(report, "states.work", 1.2);
    assert_number(report, "serial_s", 0.2);
    assert_number(report, "unattributed_s", 0.2);
    assert_number(report, "efficiency.serialization", 1.8 / 2);
    assert_number(report, "efficiency.load_balance", 1.3 / 1.8);
    assert_number(report, "efficiency.scheduling", 1.2 / 1.3);
    assert_number(report, "efficiency.parallel", 0.6);
}

static void regions_have_their_time_and_blame(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) profile = sample();
    json_auto_t *report = json_of(profile, (struct filter){0});

    assert_text(report, "regions.0.function", "solve");
    assert_text(report, "regions.0.file", "src/a.c");
    assert_number(report, "regions.0.line", 20);
    assert_number(report, "regions.0.wall_s", 0.6);
    assert_true(json_is_null(at(report, "regions.0.calls")));
    assert_number(report, "regions.0.potential_gain_s", 0.15);
    assert_number(report, "regions.0.imbalance", 0.25);
    assert_text(report, "regions.0.blame.0.function", "slow");
    assert_number(report, "regions.0.blame.0.seconds", 0.3);
    assert_number(report, "regions.1.potential_gain_s", 0.15);
}

static void recursion_counts_once_in_a_total(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) profile = sample();
    json_auto_t *report = json_of(profile, (struct filter){0});

    assert_text(report, "functions.0.function", "step");
    assert_number(report, "functions.0.line", 1);
    assert_number(report, "functions.0.self_s", 0.8);
    assert_number(report, "functions.0.total_s", 0.8);
    assert_number(report, "functions.0.blame_s", 0.2);
}

static void callers_and_callees_add_up(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) profile = sample();
    g_autoptr(Selection) selection = selection_new(profile, NULL, NULL);
    g_autoptr(VisibleStacks) visible = visible_stacks_new(profile, false);
    struct function_neighbours neighbours;
    GError *error = NULL;

    assert_true(functions_neighbours(selection, visible, "solve", &neighbours, NULL));
    json_auto_t *view = report_json_neighbours(profile, &neighbours);
    function_neighbours_clear(&neighbours);
    assert_number(view, "total_s", 1.2);
    assert_number(view, "callers.0.line", 9);
    assert_number(view, "callers.0.seconds", 1.2);
    assert_text(view, "callees.0.function", "step");
    assert_number(view, "callees.0.seconds", 0.6);
    assert_int_equal(json_array_size(at(view, "callees")), 3);
    assert_false(functions_neighbours(selection, visible, "solv", &neighbours, &error));
    assert_error_says(&error, "no samples in a function named 'solv'");
}

static void filters_narrow_the_totals(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) profile = sample();
    json_auto_t *late = json_of(profile, (struct filter){.from_ns = 400 * MS, .to_ns = 700 * MS});
    json_auto_t *smooth = json_of(profile, (struct filter){.region = "a.c:50"});
    json_auto_t *worker = json_of(profile, (struct filter){.threads = "1"});

    assert_number(late, "wall_s", 0.3);
    assert_number(late, "states.work", 0.4);
    assert_number(late, "states.barrier", 0.2);
    assert_number(smooth, "states.work", 0.1);
    assert_int_equal(json_array_size(at(smooth, "regions")), 1);
    assert_number(worker, "threads.0.tid", 101);
    assert_number(worker, "states.idle", 0.2);
    assert_number(worker, "regions.0.wall_s", 0.6);
    assert_int_equal(json_array_size(at(worker, "findings")), 0);
}

static void a_filter_that_matches_nothing_fails(G_GNUC_UNUSED void **state)
{
    static const struct {
        struct filter filter;
        const char *message;
    } cases[] = {
        {{.pids = "7"}, "no process has the pid 7"},
        {{.ranks = "0"}, "no process has the rank 0"},
        {{.threads = "2,other"}, "no thread matches"},
        {{.region = ".c:50"}, "no region matches"},
        {{.from_ns = 1000 * MS}, "the recording runs from 0 to 1.000 s"},
    };
    g_autoptr(Profile) profile = sample();

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        GError *error = NULL;

        assert_null(selection_new(profile, &cases[i].filter, &error));
        assert_error_says(&error, cases[i].message);
    }
}

static void wall_times_of_steps_add_and_those_of_ranks_do_not(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) profile = made_up_profile(2000);

    add_process(profile, 200, add_process(profile, 100, 0));
    json_auto_t *steps = json_of(profile, (struct filter){0});
    assert_number(steps, "serial_s", 0.4);
    assert_number(steps, "regions.0.wall_s", 1.2);
    assert_true(json_is_null(at(steps, "ranks")));

    profile_process(profile, 0)->rank = 0;
    profile_process(profile, 1)->rank = 1;
    MADE_UP(profile, .thread = 3, .stack = IN_SOLVE, .ms = 100);
    json_auto_t *ranks = json_of(profile, (struct filter){0});
    assert_number(ranks, "serial_s", 0.2);
    assert_number(ranks, "regions.0.wall_s", 0.6);
    assert_number(ranks, "ranks.computing.mean_s", 1.25);
    assert_number(ranks, "ranks.computing.max_rank", 1);
}

static void an_empty_profile_has_nulls_and_says_so(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) profile = made_up_profile(0);

    profile_add_note(profile, "It ended before the first tick.");
    json_auto_t *report = json_of(profile, (struct filter){0});
    g_autofree char *text = text_of(profile, false);
    assert_true(json_is_null(at(report, "efficiency.parallel")));
    assert_non_null(strstr(text, "no samples"));
    assert_non_null(strstr(text, "before the first tick"));
}

static void the_text_fits_whatever_the_names(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) profile = sample();
    g_autoptr(GString) stack = g_string_new("{parallel}\033[2J");
    uint32_t first = made_up_process(profile, 4000000, STATE_COUNT);
    struct made_up_activity team[STATE_COUNT];

    for (int i = 0; i < 150; i++)
        g_string_append(stack, "计算");
    for (int i = 0; i < STATE_COUNT; i++)
        team[i] = (struct made_up_activity){i, stack->str, 0};
    profile_process(profile, 1)->command = profile_intern_string(profile, stack->str);
    profile_thread(profile, first)->name = profile_intern_string(profile, "fifteen-letters");
    profile->recording.wall_ns = made_up_phase(profile, first, 1000, 2000, team, STATE_COUNT) * MS;

    g_autofree char *text = text_of(profile, false);
    g_autofree char *coloured = text_of(profile, true);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    assert_true(g_utf8_validate(text, -1, NULL));
    assert_null(strchr(text, '\033'));
    assert_non_null(strstr(coloured, "\033[1mFix first"));
    for (char **line = lines; *line; line++)
        assert_in_range(text_width(*line), 0, TERMINAL_COLUMNS);
}

static void numbers_keep_three_digits(G_GNUC_UNUSED void **state)
{
    assert_string_equal(format_duration(999).text, "999 ns");
    assert_string_equal(format_duration(9996).text, "10.0 us");
    assert_string_equal(format_duration(999600000).text, "1.00 s");
    assert_string_equal(format_duration(3600 * NS_PER_SECOND).text, "3600 s");
    assert_string_equal(format_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
    assert_string_equal(format_percent(1, 0).text, "-");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(efficiency_follows_its_formulas),
        cmocka_unit_test(regions_have_their_time_and_blame),
        cmocka_unit_test(recursion_counts_once_in_a_total),
        cmocka_unit_test(callers_and_callees_add_up),
        cmocka_unit_test(filters_narrow_the_totals),
        cmocka_unit_test(a_filter_that_matches_nothing_fails),
        cmocka_unit_test(wall_times_of_steps_add_and_those_of_ranks_do_not),
        cmocka_unit_test(an_empty_profile_has_nulls_and_says_so),
        cmocka_unit_test(the_text_fits_whatever_the_names),
        cmocka_unit_test(numbers_keep_three_digits),
    };

    return cmocka_run_group_tests_name("report", tests, NULL, NULL);
}
