#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "diff/diff_tree.h"
#include "profile/locks.h"
#include "tests/unit/support/made_up.h"

#define LOOPS(...) ((const struct loop[]){__VA_ARGS__, {0}})

/* A region of solve(), in which two threads work. */
struct loop {
    unsigned line;
    unsigned ms;
    const char *callee; /* or NULL */
};

struct side {
    struct profile *profile;
    struct selection *selection;
    struct summary *summary;
    struct visible_stacks *visible;
};

static struct side sides[2];
static struct diff *diff;

static struct profile *program(const struct loop *loops)
{
    struct profile *profile = made_up_profile(0);
    unsigned now_ms = 0;

    made_up_process(profile, 100, 2);
    for (; loops->line; loops++) {
        g_autofree char *stack =
            g_strdup_printf("main a.c:3;{parallel}solve a.c:%u%s%s", loops->line,
                            loops->callee ? ";" : "", loops->callee ? loops->callee : "");
        struct made_up_activity team[] = {{STATE_WORK, stack, 0}, {STATE_WORK, stack, 0}};

        now_ms = made_up_phase(profile, 0, now_ms, loops->ms, team, 2);
    }
    profile->recording.wall_ns = now_ms * MS;
    return profile;
}

static int forget(void **state G_GNUC_UNUSED)
{
    g_clear_pointer(&diff, diff_free);
    for (int i = 0; i < 2 && sides[i].profile; i++) {
        visible_stacks_free(sides[i].visible);
        summary_free(sides[i].summary);
        selection_free(sides[i].selection);
        g_clear_pointer(&sides[i].profile, profile_free);
    }
    return 0;
}

static void compare(struct profile *old, struct profile *new)
{
    forget(NULL);
    for (int i = 0; i < 2; i++) {
        sides[i].profile = i ? new : old;
        sides[i].selection = selection_new(sides[i].profile, NULL, NULL);
        sides[i].summary = summary_new(sides[i].selection);
        sides[i].visible = visible_stacks_new(sides[i].profile, false);
    }
    diff = diff_new(sides[0].summary, sides[0].visible, sides[1].summary, sides[1].visible);
}

/* Each row as OLD>NEW line numbers, with 0 for a side that lacks it and ! if it is significant. */
static void assert_rows(enum diff_table table, const char *expected)
{
    g_autoptr(GString) rows = g_string_new(NULL);

    for (guint i = 0; i < diff->changes[table]->len; i++) {
        const struct change *change = &g_array_index(diff->changes[table], struct change, i);

        g_string_append_printf(
            rows, "%s%lu>%lu%s", i ? " " : "", change->old ? change->old->line : 0,
            change->new ? change->new->line : 0, change->verdict == VERDICT_SIGNIFICANT ? "!" : "");
    }
    assert_string_equal(rows->str, expected);
}

static void loops_that_move_onto_each_others_lines_keep_their_identity(void **state G_GNUC_UNUSED)
{
    compare(program(LOOPS({10, 500, NULL}, {20, 500, NULL}, {30, 500, NULL})),
            program(LOOPS({20, 500, NULL}, {30, 1000, NULL}, {40, 500, NULL})));
    assert_rows(DIFF_REGIONS, "20>30! 10>20 30>40");
    assert_int_equal(g_array_index(diff->changes[DIFF_REGIONS], struct change, 0).new_ns,
                     1000 * MS);
}

static void an_inserted_loop_is_told_by_what_it_calls(void **state G_GNUC_UNUSED)
{
    compare(program(LOOPS({10, 500, "push"}, {20, 500, "pull"})),
            program(LOOPS({10, 600, "added"}, {20, 1000, "push"}, {30, 500, "pull"})));
    assert_rows(DIFF_REGIONS, "0>10! 10>20! 20>30");
}

static void loops_too_short_to_be_sampled_each_time_shift_nothing(void **state G_GNUC_UNUSED)
{
    compare(program(LOOPS({10, 1, NULL}, {20, 500, NULL})),
            program(LOOPS({20, 500, NULL}, {30, 2, NULL})));
    assert_rows(DIFF_REGIONS, "0>30 10>0 20>20");
    assert_false(diff_is_significant(diff));
}

static void a_change_is_judged_against_its_error_and_its_size(void **state G_GNUC_UNUSED)
{
    /* Binomial: 3 * sqrt(100 * 0.9 + 125 * 0.875) ticks. Two threads in step have twice that. */
    compare(program(LOOPS({10, 100, "f"}, {20, 900, "g"})),
            program(LOOPS({10, 125, "f"}, {20, 875, "g"})));
    assert_rows(DIFF_REGIONS, "10>10 20>20");
    assert_int_equal(g_array_index(diff->changes[DIFF_REGIONS], struct change, 0).error_ns / MS,
                     42);
    assert_int_equal(g_array_index(diff->changes[DIFF_FUNCTIONS], struct change, 0).error_ns / MS,
                     84);

    compare(program(LOOPS({10, 40000, NULL})), program(LOOPS({10, 41200, NULL})));
    assert_int_equal(diff->states[STATE_WORK].verdict, VERDICT_SMALL);
    assert_false(diff_is_significant(diff));
    assert_true(diff_is_regression(diff, 2.9));
    assert_false(diff_is_regression(diff, 3.1));

    compare(program(LOOPS({10, 1000, NULL})), program(LOOPS({10, 500, NULL})));
    assert_true(diff_is_significant(diff));
    assert_false(diff_is_regression(diff, 0));
}

static void a_busy_machine_widens_what_counts_as_small(void **state G_GNUC_UNUSED)
{
    struct profile *disturbed = program(LOOPS({10, 10800, NULL}));

    compare(program(LOOPS({10, 10000, NULL})), program(LOOPS({10, 10800, NULL})));
    assert_rows(DIFF_REGIONS, "10>10!");
    MADE_UP(disturbed, .stack = "main a.c:3", .state = STATE_PREEMPTED, .ms = 5000);
    compare(program(LOOPS({10, 10000, NULL})), disturbed);
    assert_rows(DIFF_REGIONS, "10>10");
    assert_int_equal(diff->states[STATE_PREEMPTED].verdict, VERDICT_SMALL);
    assert_false(diff_is_significant(diff));
}

static void a_real_change_comes_before_a_larger_one_that_is_not(void **state G_GNUC_UNUSED)
{
    compare(program(LOOPS({10, 3000, NULL}, {20, 100, NULL})),
            program(LOOPS({10, 3140, NULL}, {20, 200, NULL})));
    assert_rows(DIFF_REGIONS, "20>20! 10>10");
}

static void wait_for_lock(struct profile *profile, const char *name, unsigned ms)
{
    struct lock lock = {.kind = LOCK_MUTEX, .name = profile_intern_string(profile, name)};

    MADE_UP(profile, .stack = "main a.c:3", .state = STATE_LOCK, .ms = ms,
            .lock = profile_add_lock(profile, &lock));
}

static void locks_named_by_a_line_are_matched_and_namesakes_add_up(void **state G_GNUC_UNUSED)
{
    struct profile *old = program(LOOPS({10, 100, NULL}));
    struct profile *new = program(LOOPS({10, 100, NULL}));

    wait_for_lock(old, "make_queue q.c:7", 300);
    wait_for_lock(old, "make_queue q.c:7", 300);
    wait_for_lock(old, "table", 200);
    wait_for_lock(new, "table", 700);
    wait_for_lock(new, "make_queue q.c:19", 600);
    compare(old, new);
    assert_rows(DIFF_LOCKS, "0>0! 7>19");
}

static void the_flame_graph_follows_moved_regions(void **state G_GNUC_UNUSED)
{
    g_autoptr(GString) nodes = g_string_new(NULL);
    struct diff_tree tree;

    compare(program(LOOPS({10, 500, "f"}, {20, 300, "f"})),
            program(LOOPS({20, 500, "f"}, {30, 600, "f"})));
    diff_tree_init(&tree, diff, METRIC_TIME);
    for (const struct call_node *node = call_tree_root(tree.tree); node;
         node = call_node_next(node))
        g_string_append_printf(nodes, "%s %llu>%llu;", node->label,
                               tree.changes[node->index].old_ns / MS,
                               tree.changes[node->index].new_ns / MS);
    assert_string_equal(nodes->str, "all 1600>2200;main 1600>2200;"
                                    "solve [parallel a.c:20] 1000>1000;f 1000>1000;"
                                    "solve [parallel a.c:30] 600>1200;f 600>1200;");
    diff_tree_clear(&tree);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loops_that_move_onto_each_others_lines_keep_their_identity),
        cmocka_unit_test(an_inserted_loop_is_told_by_what_it_calls),
        cmocka_unit_test(loops_too_short_to_be_sampled_each_time_shift_nothing),
        cmocka_unit_test(a_change_is_judged_against_its_error_and_its_size),
        cmocka_unit_test(a_busy_machine_widens_what_counts_as_small),
        cmocka_unit_test(a_real_change_comes_before_a_larger_one_that_is_not),
        cmocka_unit_test(locks_named_by_a_line_are_matched_and_namesakes_add_up),
        cmocka_unit_test(the_flame_graph_follows_moved_regions),
    };

    return cmocka_run_group_tests(tests, NULL, forget);
}
