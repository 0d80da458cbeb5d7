/* Metrics, visible stacks and call trees, on made-up profiles. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "profile/locks.h"
#include "query/stacks/call_tree.h"
#include "tests/unit/support/made_up.h"

#define REGION "main src/a.c:9;{runtime}fork;{parallel}solve src/a.c:20"

static void assert_shown_as(struct profile *profile, const struct made_up_charge *charge,
                            bool runtime_frames, const char *expected)
{
    g_autoptr(VisibleStacks) visible = visible_stacks_new(profile, runtime_frames);
    g_autoptr(GArray) frames =
        stack_frames(profile, visible_stack(visible, made_up_context(profile, charge)));
    g_autoptr(GString) shown = g_string_new(NULL);

    for (guint i = frames->len; i > 0; i--)
        g_string_append_printf(shown, "%s%s", shown->len ? ";" : "",
                               frame_label(profile, g_array_index(frames, uint32_t, i - 1)));
    assert_string_equal(shown->str, expected);
}

static void hidden_frames_are_dropped_unless_asked_for(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) profile = made_up_profile(1);
    struct made_up_charge waiting = {.stack = REGION ";{runtime}spin", .state = STATE_BARRIER};

    assert_shown_as(profile, &waiting, false, "main;solve [parallel a.c:20];[barrier]");
    assert_shown_as(profile, &waiting, true, "main;fork;solve [parallel a.c:20];spin;[barrier]");
}

static void only_thread_time_that_is_not_work_gets_a_leaf(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) profile = made_up_profile(1);
    uint32_t lock =
        profile_add_lock(profile, &(struct lock){.name = profile_intern_string(profile, "bins")});
    struct made_up_charge charge = {.stack = "main"};

    assert_shown_as(profile, &charge, false, "main");
    charge.state = STATE_BLOCKED;
    assert_shown_as(profile, &charge, false, "main;[blocked]");
    charge.state = STATE_LOCK;
    charge.lock = lock;
    assert_shown_as(profile, &charge, false, "main;[lock bins]");
    charge.measure = MEASURE_BLAME;
    assert_shown_as(profile, &charge, false, "main");
}

static void a_stack_with_nothing_to_show_still_has_a_frame(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) profile = made_up_profile(1);
    struct made_up_charge charge = {.stack = "{runtime}worker"};

    assert_shown_as(profile, &charge, false, "[unknown]");
    charge.state = STATE_IDLE;
    assert_shown_as(profile, &charge, false, "[idle]");
}

static void a_body_is_named_by_its_pragma_or_else_its_address(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) profile = made_up_profile(1);
    struct frame stripped = {
        .kind = FRAME_REGION,
        .function = profile_intern_string(profile, "blur"),
        .module = profile_intern_string(profile, "libimage.so"),
        .address = 0x1a40,
    };

    assert_string_equal(frame_label(profile, made_up_frame(profile, "{task}sort lib/sort.c:7")),
                        "sort [task sort.c:7]");
    assert_string_equal(frame_label(profile, profile_intern_frame(profile, &stripped)),
                        "blur [parallel libimage.so+0x1a40]");
}

static struct profile *profile_of_each_kind(void)
{
    struct profile *profile = made_up_profile(100);

    made_up_process(profile, 100, 1);
    MADE_UP(profile, .stack = "main a.c:1;f a.c:5", .ms = 1, .flags = CONTEXT_ON_CPU);
    MADE_UP(profile, .stack = "main a.c:2;f a.c:6", .ms = 2, .flags = CONTEXT_ON_CPU);
    MADE_UP(profile, .stack = "main;g;f a.c:6", .ms = 4, .flags = CONTEXT_ON_CPU);
    MADE_UP(profile, .stack = "main", .ms = 8, .state = STATE_BARRIER, .flags = CONTEXT_ON_CPU);
    MADE_UP(profile, .stack = "main", .ms = 16, .state = STATE_IDLE);
    MADE_UP(profile, .stack = "main", .ms = 32, .state = STATE_BLOCKED);
    MADE_UP(profile, .stack = "main", .ms = 64, .state = STATE_IDLE, .measure = MEASURE_BLAME);
    MADE_UP(profile, .stack = "main", .ms = 128, .measure = MEASURE_WALL);
    MADE_UP(profile, .stack = "main", .ms = 256, .measure = MEASURE_EVENT);
    return profile;
}

static void each_metric_adds_up_its_own_totals(G_GNUC_UNUSED void **state)
{
    static const uint64_t expected_ms[METRIC_COUNT] = {
        [METRIC_TIME] = 63, [METRIC_CPU] = 15,   [METRIC_WORK] = 7,
        [METRIC_WAIT] = 24, [METRIC_BLAME] = 64, [METRIC_EVENT] = 256,
    };
    g_autoptr(Profile) profile = profile_of_each_kind();
    g_autoptr(VisibleStacks) visible = visible_stacks_new(profile, false);

    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        g_autoptr(CallTree) tree =
            call_tree_of_metric(visible, profile->totals, metric, CALLS_TOP_DOWN);

        assert_int_equal(call_tree_root(tree)->total, expected_ms[metric] * MS);
    }
}

/* Each node is "DEPTH LABEL SELF/TOTAL", in milliseconds. */
static void assert_tree(const struct call_tree *tree, const char *expected)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (const struct call_node *node = call_tree_root(tree); node; node = call_node_next(node))
        g_string_append_printf(text, "%u %s %llu/%llu,", node->depth, node->label, node->self / MS,
                               node->total / MS);
    assert_string_equal(text->str, expected);
}

static void a_tree_merges_the_lines_of_a_function_in_either_direction(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) profile = profile_of_each_kind();
    g_autoptr(VisibleStacks) visible = visible_stacks_new(profile, false);
    g_autoptr(CallTree) down =
        call_tree_of_metric(visible, profile->totals, METRIC_WORK, CALLS_TOP_DOWN);
    g_autoptr(CallTree) up =
        call_tree_of_metric(visible, profile->totals, METRIC_WORK, CALLS_BOTTOM_UP);

    assert_tree(down, "0 all 0/7,1 main 0/7,2 f 3/3,2 g 0/4,3 f 4/4,");
    assert_tree(up, "0 all 0/7,1 f 0/7,2 g 0/4,3 main 4/4,2 main 3/3,");
    call_tree_sort(down, CALLS_BY_AMOUNT);
    assert_tree(down, "0 all 0/7,1 main 0/7,2 g 0/4,3 f 4/4,2 f 3/3,");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hidden_frames_are_dropped_unless_asked_for),
        cmocka_unit_test(only_thread_time_that_is_not_work_gets_a_leaf),
        cmocka_unit_test(a_stack_with_nothing_to_show_still_has_a_frame),
        cmocka_unit_test(a_body_is_named_by_its_pragma_or_else_its_address),
        cmocka_unit_test(each_metric_adds_up_its_own_totals),
        cmocka_unit_test(a_tree_merges_the_lines_of_a_function_in_either_direction),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
