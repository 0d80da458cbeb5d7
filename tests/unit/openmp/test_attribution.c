#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "tests/unit/support/made_up.h"
#include "tests/unit/support/snapshots.h"

#define LOOP "{parallel}solve a.c:20"
#define OTHER "{parallel}smooth a.c:40"

#define assert_stack(scene, thread, text) \
    assert_int_equal((scene)->views[thread].stack, made_up_stack((scene)->profile, text))
#define assert_blame(scene, text, amount) \
    assert_int_equal(scene_total(scene, MEASURE_BLAME, text), amount)

static struct shape *busy_worker(struct scene *scene, const char *stack)
{
    return scene_worker(scene, WORKER_IN_REGION, stack);
}

static void a_worker_hangs_under_the_caller_of_the_same_tick(void **state G_GNUC_UNUSED)
{
    struct scene *scene = scene_new(2);
    struct shape *worker = busy_worker(scene, LOOP ";kernel");

    for (int round = 0; round < 4; round++) {
        const char *caller = round == 2 ? "main;second;" LOOP : "main;first;" LOOP;

        scene_set(scene, 0, scene_primary(scene, caller));
        scene_set(scene, 1, worker);
        scene_attribute(scene);
    }
    assert_int_equal(scene_total(scene, MEASURE_TIME, "main;first;" LOOP ";kernel"), 3 * MS);
    assert_int_equal(scene_total(scene, MEASURE_TIME, "main;second;" LOOP ";kernel"), MS);
    assert_int_equal(scene_total(scene, MEASURE_WALL, "main;first;" LOOP), 3 * MS);
    scene_free(scene);
}

static void a_worker_in_another_region_uses_that_regions_last_path(void **state G_GNUC_UNUSED)
{
    struct scene *scene = scene_new(2);

    scene_set(scene, 0, scene_primary(scene, "main;first;" LOOP));
    scene_set(scene, 1, busy_worker(scene, OTHER ";blur"));
    scene_attribute(scene);
    assert_stack(scene, 1, OTHER ";blur");

    scene_set(scene, 0, scene_primary(scene, "main;second;" OTHER));
    scene_set(scene, 1, busy_worker(scene, LOOP ";kernel"));
    scene_attribute(scene);
    assert_stack(scene, 1, "main;first;" LOOP ";kernel");
    scene_free(scene);
}

static void either_side_names_a_region_that_the_other_cannot(void **state G_GNUC_UNUSED)
{
    struct scene *scene = scene_new(2);

    scene_set(scene, 0, scene_primary(scene, "main;" LOOP));
    scene_set(scene, 1, busy_worker(scene, "?;tail_called"));
    scene_attribute(scene);
    assert_stack(scene, 1, "main;" LOOP ";tail_called");

    scene_set(scene, 0, waiting(scene_primary(scene, "main;?"), STATE_BARRIER));
    scene_set(scene, 1, busy_worker(scene, OTHER ";blur"));
    scene_attribute(scene);
    assert_stack(scene, 0, "main;" OTHER);
    assert_stack(scene, 1, "main;" OTHER ";blur");
    scene_free(scene);
}

static void a_nested_team_hangs_under_the_worker_that_opened_it(void **state G_GNUC_UNUSED)
{
    struct scene *scene = scene_new(3);

    scene->memories[2].creator = 2;
    scene_set(scene, 0, waiting(scene_primary(scene, "main;" LOOP), STATE_BARRIER));
    scene_set(scene, 1, waiting(busy_worker(scene, LOOP ";inner;" OTHER), STATE_BARRIER));
    scene_set(scene, 2, busy_worker(scene, OTHER ";blur"));
    scene_attribute(scene);
    assert_stack(scene, 2, "main;" LOOP ";inner;" OTHER ";blur");
    assert_blame(scene, "main;" LOOP ";inner;" OTHER ";blur", 2 * MS);
    scene_free(scene);
}

static void two_primaries_in_one_region_keep_their_own_workers(void **state G_GNUC_UNUSED)
{
    struct scene *scene = scene_new(4);

    scene->memories[2].creator = 2;
    scene->memories[3].creator = 1;
    scene_set(scene, 0, scene_primary(scene, "left;" LOOP ";slow"));
    scene_set(scene, 1, scene_primary(scene, "right;" LOOP ";fast"));
    scene_set(scene, 2, busy_worker(scene, LOOP ";fast"));
    scene_set(scene, 3, scene_worker(scene, WORKER_JOINING, "?"));
    scene_attribute(scene);
    assert_stack(scene, 2, "right;" LOOP ";fast");
    assert_stack(scene, 3, "left;" LOOP);
    assert_blame(scene, "left;" LOOP ";slow", MS);
    assert_int_equal(scene_total(scene, MEASURE_WALL, NULL), MS);
    scene_free(scene);
}

static void a_cut_stack_stays_in_its_region(void **state G_GNUC_UNUSED)
{
    struct scene *scene = scene_new(2);

    scene_set(scene, 0, scene_primary(scene, "main;" LOOP));
    scene_set(scene, 1, busy_worker(scene, LOOP));
    scene_attribute(scene);
    scene_set(scene, 0, scene_primary(scene, "[truncated];recurse"));
    scene_set(scene, 1, scene_worker(scene, WORKER_JOINING, "?"));
    scene_attribute(scene);
    assert_int_equal(scene->views[1].state, STATE_BARRIER);
    assert_blame(scene, "main;" LOOP ";[truncated];recurse", MS);
    scene_free(scene);
}

static void a_remembered_path_does_not_feed_on_itself(void **state G_GNUC_UNUSED)
{
    struct scene *scene = scene_new(3);

    scene_set(scene, 0, scene_primary(scene, "main;" LOOP));
    scene_set(scene, 1, busy_worker(scene, LOOP));
    scene_set(scene, 2, busy_worker(scene, LOOP));
    scene_attribute(scene);
    for (int tick = 0; tick < 3; tick++) {
        scene_set(scene, 0, scene_primary(scene, "[truncated];recurse"));
        scene_set(scene, 1, busy_worker(scene, LOOP ";again;" LOOP));
        scene_set(scene, 2, busy_worker(scene, LOOP));
        scene_attribute(scene);
        assert_stack(scene, 1, "main;" LOOP ";again;" LOOP);
    }
    scene_free(scene);
}

static void a_slot_tells_a_join_from_idling(void **state G_GNUC_UNUSED)
{
    struct scene *scene = scene_new(3);

    scene_set(scene, 0, scene_primary(scene, "main;" LOOP ";slow"));
    struct table_thread *opener = scene_slot(scene, 0, TABLE_ROLE_PRIMARY, TABLE_STATE_WORK);
    opener->status.open_count = 1;
    opener->open[0] = 8;
    for (size_t thread = 1; thread <= 2; thread++) {
        scene_set(scene, thread, scene_worker(scene, WORKER_BETWEEN, "?"));
        struct table_thread *slot =
            scene_slot(scene, thread, TABLE_ROLE_WORKER, TABLE_STATE_BARRIER);
        slot->opener_tid = 1;
        slot->joined_id = 9 - thread;
    }
    scene_attribute(scene);
    assert_int_equal(scene->views[1].state, STATE_BARRIER);
    assert_int_equal(scene->views[2].state, STATE_IDLE);
    scene_free(scene);
}

static void a_worker_that_slept_through_the_fork_is_idle(void **state G_GNUC_UNUSED)
{
    struct scene *scene = scene_new(3);

    scene_set(scene, 0, scene_primary(scene, "main;setup"));
    for (int tick = 0; tick < 2; tick++) {
        scene_set(scene, 1, scene_worker(scene, WORKER_BETWEEN, "?"));
        scene_set(scene, 2, scene_worker(scene, WORKER_BETWEEN, "?"))->observed_tick = 0;
        scene_attribute(scene);
        if (tick == 0)
            scene_set(scene, 0, scene_primary(scene, "main;" LOOP));
    }
    assert_blame(scene, "main;setup", 2 * MS);
    assert_int_equal(scene->views[1].state, STATE_BARRIER);
    assert_int_equal(scene->views[2].state, STATE_IDLE);
    scene_free(scene);
}

static void workers_that_a_smaller_team_left_out_are_idle(void **state G_GNUC_UNUSED)
{
    struct scene *scene = scene_new(4);

    scene_set(scene, 0, scene_primary(scene, "main;" LOOP))->first_pooled = 2;
    for (size_t thread = 1; thread < 4; thread++)
        scene_set(scene, thread, scene_worker(scene, WORKER_BETWEEN, "?"))->thread_pointer = thread;
    scene_attribute(scene);
    assert_int_equal(scene->views[1].state, STATE_BARRIER);
    assert_int_equal(scene->views[2].state, STATE_IDLE);
    assert_int_equal(scene->views[3].state, STATE_IDLE);
    scene_free(scene);
}

static void blocked_and_preempted_teammates_share_the_blame(void **state G_GNUC_UNUSED)
{
    struct scene *scene = scene_new(5);

    scene_set(scene, 0, waiting(scene_primary(scene, "main;" LOOP), STATE_BARRIER))->cpu_flags =
        CONTEXT_RUNNABLE;
    scene_set(scene, 1, busy_worker(scene, LOOP ";read"))->cpu_flags = 0;
    scene_set(scene, 2, busy_worker(scene, LOOP ";sum"))->cpu_flags = CONTEXT_RUNNABLE;
    scene_set(scene, 3, scene_worker(scene, WORKER_JOINING, "?"))->cpu_flags = 0;
    scene_set(scene, 4, scene_primary(scene, "logger"));
    scene_attribute(scene);
    assert_int_equal(scene->views[0].state, STATE_BARRIER);
    assert_int_equal(scene->views[1].state, STATE_BLOCKED);
    assert_int_equal(scene->views[2].state, STATE_PREEMPTED);
    assert_blame(scene, "main;" LOOP ";read", MS);
    assert_blame(scene, "main;" LOOP ";sum", MS);
    assert_blame(scene, "logger", 0);
    scene_free(scene);
}

static void waiting_for_no_one_is_unattributed(void **state G_GNUC_UNUSED)
{
    struct scene *scene = scene_new(2);

    scene_set(scene, 0, waiting(scene_primary(scene, "main;" LOOP), STATE_BARRIER));
    scene_set(scene, 1, scene_worker(scene, WORKER_JOINING, "?"));
    scene_attribute(scene);
    assert_blame(scene, "[unattributed]", 2 * MS);
    scene_free(scene);
}

static void a_locks_holder_takes_all_the_blame_if_it_is_known(void **state G_GNUC_UNUSED)
{
    struct scene *scene = scene_new(3);
    struct table_lock lock = {.address = 7, .kind = TABLE_LOCK_CRITICAL};

    for (int is_known = 0; is_known <= 1; is_known++) {
        scene_set(scene, 0, waiting(scene_primary(scene, "main;" LOOP), STATE_LOCK));
        scene_set(scene, 1, busy_worker(scene, LOOP ";update"));
        scene_set(scene, 2, busy_worker(scene, LOOP ";compute"));
        if (is_known) {
            struct table_thread *waiter = scene_slot(scene, 0, TABLE_ROLE_PLAIN, TABLE_STATE_NONE);
            struct table_thread *holder = scene_slot(scene, 1, TABLE_ROLE_PLAIN, TABLE_STATE_NONE);

            waiter->awaited = holder->held[0] = lock;
            waiter->status.awaits_lock = holder->status.held_count = 1;
        }
        scene_attribute(scene);

        const struct context *wait = profile_context(scene->profile, scene->views[0].context);
        assert_int_equal(wait->flags & CONTEXT_INFERRED, is_known ? 0 : CONTEXT_INFERRED);
    }
    assert_blame(scene, "main;" LOOP ";update", MS / 2 + MS);
    assert_blame(scene, "main;" LOOP ";compute", MS / 2);
    scene_free(scene);
}

static void a_hidden_helper_is_known_in_any_order_of_threads(void **state G_GNUC_UNUSED)
{
    for (size_t master = 0; master < 2; master++) {
        struct scene *scene = scene_new(2);
        size_t helper = 1 - master;

        scene->memories[helper].creator = scene->memories[master].serial;
        scene_set(scene, master, scene_worker(scene, WORKER_HELPER, "?"));
        scene_set(scene, helper, scene_worker(scene, WORKER_BETWEEN, "?"));
        scene_attribute(scene);

        assert_false(thread_is_openmp(&scene->memories[master]));
        assert_false(thread_is_openmp(&scene->memories[helper]));
        scene_free(scene);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_worker_hangs_under_the_caller_of_the_same_tick),
        cmocka_unit_test(a_worker_in_another_region_uses_that_regions_last_path),
        cmocka_unit_test(either_side_names_a_region_that_the_other_cannot),
        cmocka_unit_test(a_nested_team_hangs_under_the_worker_that_opened_it),
        cmocka_unit_test(two_primaries_in_one_region_keep_their_own_workers),
        cmocka_unit_test(a_cut_stack_stays_in_its_region),
        cmocka_unit_test(a_remembered_path_does_not_feed_on_itself),
        cmocka_unit_test(a_slot_tells_a_join_from_idling),
        cmocka_unit_test(a_worker_that_slept_through_the_fork_is_idle),
        cmocka_unit_test(workers_that_a_smaller_team_left_out_are_idle),
        cmocka_unit_test(a_hidden_helper_is_known_in_any_order_of_threads),
        cmocka_unit_test(blocked_and_preempted_teammates_share_the_blame),
        cmocka_unit_test(waiting_for_no_one_is_unattributed),
        cmocka_unit_test(a_locks_holder_takes_all_the_blame_if_it_is_known),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
