#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "findings/findings.h"
#include "openmp/locks/deadlocks.h"
#include "openmp/locks/lock_counts.h"
#include "query/locks/lock_columns.h"
#include "tests/unit/support/made_up.h"
#include "tests/unit/support/profiles.h"
#include "tests/unit/support/scratch.h"
#include "tests/unit/support/snapshots.h"

#define LOOP "main;{parallel}solve a.c:20"
#define NO_LOCK 0

/* A plain thread that holds one lock and awaits another; a lock's id is its address. */
static void set_thread(struct scene *scene, size_t thread, const char *stack, uint64_t held,
                       uint64_t awaited)
{
    struct shape *shape = scene_primary(scene, stack);

    scene_set(scene, thread, awaited ? waiting(shape, STATE_LOCK) : shape);

    struct table_thread *slot = scene_slot(scene, thread, TABLE_ROLE_PLAIN, TABLE_STATE_NONE);
    slot->held[0] = (struct table_lock){.address = held, .kind = TABLE_LOCK_MUTEX};
    slot->awaited = (struct table_lock){.address = awaited, .kind = TABLE_LOCK_MUTEX};
    slot->status.held_count = held != NO_LOCK;
    slot->status.awaits_lock = awaited != NO_LOCK;
}

static void a_handover_is_blamed_on_the_last_holder_but_not_for_long(void **state G_GNUC_UNUSED)
{
    struct scene *scene = scene_new(2);

    for (int tick = 0; tick < 20; tick++) {
        set_thread(scene, 0, "waiter", NO_LOCK, 1);
        set_thread(scene, 1, tick ? "elsewhere" : "holder", tick ? NO_LOCK : 1, NO_LOCK);
        scene_attribute(scene);
    }
    assert_int_equal(scene_total(scene, MEASURE_BLAME, "holder"), (1 + 8) * MS);
    assert_int_equal(scene_total(scene, MEASURE_BLAME, "elsewhere"), 11 * MS);
    scene_free(scene);
}

static uint32_t nowhere(void *data G_GNUC_UNUSED, const struct thread_view *thread G_GNUC_UNUSED,
                        const struct thread_view *waiter G_GNUC_UNUSED,
                        const struct table_lock *held G_GNUC_UNUSED)
{
    return 0;
}

static bool never(void *data G_GNUC_UNUSED, const struct thread_view *waiter G_GNUC_UNUSED)
{
    return false;
}

/* Threads 1 to 3 form a ring unless it is open; 0 waits behind it, and 4 for itself. */
static guint steps_after(struct scene *scene, struct deadlock_watch *watch, int ticks, bool is_open)
{
    while (ticks-- > 0) {
        set_thread(scene, 0, "outside", NO_LOCK, 2);
        set_thread(scene, 1, "first", 1, 2);
        set_thread(scene, 2, "second", 2, 3);
        set_thread(scene, 3, "third", 3, is_open ? NO_LOCK : 1);
        set_thread(scene, 4, "alone", 4, 4);
        scene_attribute(scene);
        deadlock_watch_look(watch, scene->tick, scene->views, scene->count);
    }
    return profile_deadlock_steps(scene->profile)->len;
}

static void a_cycle_counts_once_it_has_lasted_and_until_it_ends(void **state G_GNUC_UNUSED)
{
    struct scene *scene = scene_new(5);
    struct deadlock_watch *watch = deadlock_watch_new(
        scene->profile, 0, &(struct lock_namer){.locate = nowhere, .has_deadline = never});

    assert_int_equal(steps_after(scene, watch, 40, false), 0);
    assert_int_equal(steps_after(scene, watch, 1, true), 0);
    assert_int_equal(steps_after(scene, watch, 40, false), 1);
    assert_int_equal(steps_after(scene, watch, 10, false), 1 + 3);

    const GArray *steps = profile_deadlock_steps(scene->profile);
    for (uint32_t i = 0; i < 3; i++) {
        const struct deadlock_step *step = &g_array_index(steps, struct deadlock_step, 1 + i);

        assert_int_equal(step->position, i);
        assert_int_equal(step->thread, 1 + i);
        assert_int_equal(step->lock, (i + 1) % 3 + 1);
    }
    assert_int_equal(steps_after(scene, watch, 1, true), 1);
    deadlock_watch_free(watch);
    scene_free(scene);
}

static uint32_t add_counted(struct profile *profile, const char *name, int64_t acquisitions,
                            int64_t max_hold)
{
    return profile_add_lock(
        profile, &(struct lock){
                     .name = profile_intern_string(profile, name),
                     .kind = LOCK_MUTEX,
                     .flags = LOCK_COUNTED,
                     .counts = {[COUNT_ACQUISITIONS] = acquisitions, [COUNT_MAX_HOLD] = max_hold},
                 });
}

static void an_arrays_locks_are_grouped_and_survive_the_file(void **state G_GNUC_UNUSED)
{
    g_autoptr(Profile) written = made_up_profile(100);

    made_up_process(written, 1, 2);
    add_counted(written, "rows[1][20].lock", 5, 70);
    add_counted(written, "rows[2][3].lock", 6, 90);
    add_counted(written, "pool+0x40", INT64_MAX, UNKNOWN);
    add_counted(written, "pool+0x80", 1, 10);
    must_write(written, "locks.data");

    g_autoptr(Profile) profile = must_read("locks.data");
    g_autoptr(Selection) selection = selection_new(profile, NULL, NULL);
    g_autoptr(LocksSummary) summary = locks_summarize(selection, LOCKS_GROUPED);
    const struct lock_summary *pool = lock_row(summary->locks, 0);
    const struct lock_summary *rows = lock_row(summary->locks, 1);

    assert_int_equal(summary->locks->len, 2);
    assert_string_equal(profile_string(profile, rows->lock.name), "rows[*][*].lock");
    assert_int_equal(lock_value(rows, LOCK_COLUMN_ACQUISITIONS, SIDE_BOTH), 11);
    assert_int_equal(lock_value(rows, LOCK_COLUMN_MAX_HOLD, SIDE_BOTH), 90);
    assert_int_equal(lock_value(pool, LOCK_COLUMN_ACQUISITIONS, SIDE_BOTH), INT64_MAX);
    assert_int_equal(lock_value(pool, LOCK_COLUMN_MAX_HOLD, SIDE_BOTH), UNKNOWN);
}

static struct profile *contended_profile(void)
{
    struct profile *profile = made_up_profile(1000);

    made_up_process(profile, 1, 2);
    uint32_t lock = add_counted(profile, "table", 1000, 0);
    MADE_UP(profile, .stack = LOOP, .ms = 1000, .measure = MEASURE_WALL, .team_size = 2);
    MADE_UP(profile, .stack = LOOP ";insert a.c:5", .ms = 1000, .team_size = 2);
    MADE_UP(profile, .thread = 1, .stack = LOOP ";insert a.c:4;{runtime}omp_set_lock", .ms = 600,
            .state = STATE_LOCK, .team_size = 2, .lock = lock);
    MADE_UP(profile, .thread = 1, .stack = LOOP ";insert a.c:6;{runtime}omp_unset_lock", .ms = 400,
            .state = STATE_RUNTIME, .team_size = 2);
    MADE_UP(profile, .stack = LOOP ";insert a.c:5", .ms = 600, .measure = MEASURE_BLAME,
            .state = STATE_LOCK, .team_size = 2, .lock = lock);
    return profile;
}

static void a_locks_gain_includes_its_calls_which_are_no_granularity(void **state G_GNUC_UNUSED)
{
    g_autoptr(Profile) profile = contended_profile();
    g_autoptr(Selection) selection = selection_new(profile, NULL, NULL);
    g_autoptr(Summary) summary = summary_new(selection);
    g_autoptr(Findings) findings = findings_new(summary, 0);

    assert_int_equal(findings->list->len, 1);
    assert_int_equal(finding_at(findings->list, 0)->cause, CAUSE_LOCK);
    /* A lower bound, and so less two standard errors. */
    assert_int_equal(finding_at(findings->list, 0)->gain_ns, (600 + 400) / 2 * MS - 31622776);
}

static void counts_are_unknown_under_a_filter_that_cannot_split_them(void **state G_GNUC_UNUSED)
{
    g_autoptr(Profile) profile = contended_profile();
    g_autoptr(Selection) selection =
        selection_new(profile, &(struct filter){.region = "solve"}, NULL);
    g_autoptr(LocksSummary) summary = locks_summarize(selection, LOCKS_APART);
    const struct lock_summary *row = lock_row(summary->locks, 0);

    assert_int_equal(lock_value(row, LOCK_COLUMN_WAIT, SIDE_BOTH), 600 * MS);
    assert_int_equal(lock_value(row, LOCK_COLUMN_ACQUISITIONS, SIDE_BOTH), UNKNOWN);
}

static void a_scribbled_record_still_makes_a_valid_profile(void **state G_GNUC_UNUSED)
{
    g_autoptr(Profile) profile = made_up_profile(1);
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    struct table_record records[2];

    made_up_process(profile, 1, 1);
    for (int i = 0; i < 1000; i++) {
        struct lock *lock = profile_lock(profile, add_counted(profile, "scribbled", 0, 0));

        for (size_t byte = 0; byte < sizeof(records); byte++)
            ((uint8_t *)records)[byte] = g_rand_int(random);
        lock->kind = i % LOCK_KIND_COUNT;
        lock_counts_fill(lock, &records[0], &records[1]);
    }
    must_write(profile, "locks.data");

    g_autoptr(Profile) read = must_read("locks.data");
    assert_int_equal(profile_lock_count(read), 1000 + 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_handover_is_blamed_on_the_last_holder_but_not_for_long),
        cmocka_unit_test(a_cycle_counts_once_it_has_lasted_and_until_it_ends),
        SCRATCH_TEST(an_arrays_locks_are_grouped_and_survive_the_file),
        cmocka_unit_test(a_locks_gain_includes_its_calls_which_are_no_granularity),
        cmocka_unit_test(counts_are_unknown_under_a_filter_that_cannot_split_them),
        SCRATCH_TEST(a_scribbled_record_still_makes_a_valid_profile),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
