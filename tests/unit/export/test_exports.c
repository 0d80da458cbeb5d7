/* The exports of profiles that are hard to record. Their real readers are in the e2e tests. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "export/export.h"
#include "tests/unit/support/made_up.h"

/* Free the result with free(). */
static char *exported(struct profile *profile, exporter *write, enum metric metric)
{
    g_autoptr(Selection) selection = selection_new(profile, NULL, NULL);
    g_autoptr(VisibleStacks) visible = visible_stacks_new(profile, false);
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    struct view view = {.selection = selection, .visible = visible, .metric = metric};

    assert_true(write(&view, out, NULL));
    fclose(out);
    assert_int_not_equal(size, 0);
    return text;
}

static void add_functions(struct profile *profile, unsigned count, uint64_t ns_each)
{
    for (unsigned i = 0; i < count; i++) {
        g_autofree char *stack = g_strdup_printf("main;f%u", i);

        profile_add(profile, 0, made_up_context(profile, &(struct made_up_charge){.stack = stack}),
                    ns_each);
    }
}

static void folded_weights_keep_their_sum_when_rounded(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) profile = made_up_profile(1);
    uint64_t sum = 0;

    made_up_process(profile, 100, 1);
    add_functions(profile, 1000, 1400);

    g_autofree char *folded = exported(profile, export_folded, METRIC_TIME);
    for (const char *space = folded; (space = strchr(space + 1, ' '));) {
        uint64_t weight = strtoul(space, NULL, 10);

        assert_in_range(weight, 1, 2);
        sum += weight;
    }
    assert_int_equal(sum, 1400);
}

static void events_are_counts_not_times(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) profile = made_up_profile(1);
    struct made_up_charge fault = {.stack = "main;touch", .measure = MEASURE_EVENT};

    made_up_process(profile, 100, 1);
    profile->recording.event = profile_intern_string(profile, "page-faults");
    profile_add(profile, 0, made_up_context(profile, &fault), 1234);

    g_autofree char *folded = exported(profile, export_folded, METRIC_EVENT);
    g_autofree char *svg = exported(profile, export_flamegraph, METRIC_EVENT);
    assert_string_equal(folded, "main;touch 1234\n");
    assert_non_null(strstr(svg, "<title>touch (1,234 page-faults, 100.00%)</title>"));
}

static void a_huge_flame_graph_keeps_its_wide_frames_and_says_so(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) profile = made_up_profile(1);

    made_up_process(profile, 100, 1);
    add_functions(profile, 50000, MS);
    MADE_UP(profile, .stack = "main;wide", .ms = 50000);

    g_autofree char *svg = exported(profile, export_flamegraph, METRIC_TIME);
    assert_non_null(strstr(svg, "<title>wide (50.0 s, 50.00%)</title>"));
    assert_non_null(strstr(svg, "the narrowest frames are left out"));
    assert_in_range(strlen(svg), 1, 100000);
}

static void threads_that_share_an_id_get_a_track_each(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) profile = made_up_profile(10);
    const struct made_up_activity working = {.stack = "main"};

    made_up_phase(profile, made_up_process(profile, 100, 1), 0, 5, &working, 1);
    made_up_phase(profile, made_up_process(profile, 100, 1), 5, 3, &working, 1);

    g_autofree char *trace = exported(profile, export_trace, METRIC_TIME);
    assert_non_null(strstr(trace, "\"pid\":100,\"tid\":100,\"cat\":\"state\",\"name\":\"work\","
                                  "\"ts\":0,\"dur\":5000}"));
    assert_non_null(strstr(trace, "\"pid\":4194305,\"tid\":4194305,\"cat\":\"state\","
                                  "\"name\":\"work\",\"ts\":5000,\"dur\":3000}"));
}

static void a_recording_with_no_samples_can_be_exported(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) profile = made_up_profile(0);
    g_autofree char *svg = exported(profile, export_flamegraph, METRIC_TIME);
    g_autofree char *html = exported(profile, export_html, METRIC_TIME);
    g_autofree char *pprof = exported(profile, export_pprof, METRIC_TIME);
    g_autofree char *speedscope = exported(profile, export_speedscope, METRIC_TIME);
    g_autofree char *trace = exported(profile, export_trace, METRIC_TIME);

    assert_non_null(strstr(svg, "Nothing was recorded"));
    assert_non_null(strstr(html, "\"total\":[0]"));
    assert_memory_equal(pprof, "\x1f\x8b", 2);
    assert_non_null(strstr(speedscope, "\"profiles\":[]"));
    assert_non_null(strstr(trace, "\"traceEvents\":[\n]}"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(folded_weights_keep_their_sum_when_rounded),
        cmocka_unit_test(events_are_counts_not_times),
        cmocka_unit_test(a_huge_flame_graph_keeps_its_wide_frames_and_says_so),
        cmocka_unit_test(threads_that_share_an_id_get_a_track_each),
        cmocka_unit_test(a_recording_with_no_samples_can_be_exported),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
