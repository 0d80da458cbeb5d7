/* Whatever the stacks and slots say, even nonsense, time and blame add up. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "tests/unit/support/made_up.h"
#include "tests/unit/support/snapshots.h"

#define SEEDS 40
#define TICKS 25
#define SHAPES 64

static uint32_t pick(GRand *random, uint32_t count)
{
    return g_rand_int_range(random, 0, (gint32)count);
}

static struct shape *random_shape(struct scene *scene, GRand *random)
{
    static const char *const regions[] = {"?", "{parallel}f a.c:10", "{parallel}g a.c:20"};
    static const enum state waits[] = {STATE_WORK, STATE_BARRIER, STATE_TASKWAIT, STATE_LOCK};
    enum worker_phase phase = pick(random, WORKER_HELPER + 1);
    g_autoptr(GString) stack = g_string_new(phase ? regions[pick(random, 3)] : "main");

    if (phase == NOT_A_WORKER && pick(random, 4) == 0)
        g_string_assign(stack, "[truncated]");
    for (uint32_t depth = pick(random, 3); depth > 0; depth--)
        g_string_append_printf(stack, ";call%u;%s", pick(random, 3), regions[pick(random, 3)]);

    struct shape *shape = scene_worker(scene, phase, stack->str);
    if (pick(random, 2))
        waiting(shape, waits[pick(random, G_N_ELEMENTS(waits))]);
    shape->is_forking = pick(random, 8) == 0;
    if (shape->opened_count)
        shape->opened[0].team_size = pick(random, 4);
    return shape;
}

static struct table_lock random_lock(GRand *random)
{
    return (struct table_lock){.address = pick(random, 5), .kind = pick(random, 11)};
}

static void add_random_slot(struct scene *scene, size_t thread, GRand *random)
{
    struct table_thread *slot = scene_slot(scene, thread, pick(random, 5), pick(random, 6));

    slot->status.open_count = pick(random, 8) ? pick(random, 3) : UINT16_MAX;
    slot->status.held_count = pick(random, 8) ? pick(random, 3) : UINT8_MAX;
    slot->status.awaits_lock = pick(random, 4) == 0;
    slot->opener_tid = pick(random, scene->count + 2);
    slot->joined_id = pick(random, 3);
    slot->team_size = pick(random, 2) ? pick(random, scene->count) : g_rand_int(random);
    slot->awaited = random_lock(random);
    for (size_t i = 0; i < TABLE_MAX_OPEN; i++)
        slot->open[i] = pick(random, 3);
    for (size_t i = 0; i < TABLE_MAX_HELD; i++)
        slot->held[i] = random_lock(random);
}

static void run_random_ticks(struct scene *scene, GRand *random)
{
    static const uint8_t cpu_flags[] = {0, CONTEXT_ON_CPU, CONTEXT_RUNNABLE};
    struct shape *shapes[SHAPES];
    uint32_t slots_in_four = pick(random, 5);

    for (size_t i = 0; i < SHAPES; i++)
        shapes[i] = random_shape(scene, random);
    for (size_t thread = 0; thread < scene->count; thread++)
        scene->memories[thread].creator = pick(random, scene->count + 1);
    for (int tick = 0; tick < TICKS; tick++) {
        for (size_t thread = 0; thread < scene->count; thread++) {
            struct thread_view *view = scene_set(scene, thread, shapes[pick(random, SHAPES)]);

            view->cpu_flags = cpu_flags[pick(random, G_N_ELEMENTS(cpu_flags))];
            view->call = pick(random, CALL_OTHER + 1);
            view->was_woken = pick(random, 8) == 0;
            if (pick(random, 4) < slots_in_four)
                add_random_slot(scene, thread, random);
        }
        scene_attribute(scene);
    }
}

static void assert_sums(const struct scene *scene)
{
    uint64_t time_of_thread[SCENE_MAX_THREADS] = {0};
    uint64_t time[STATE_COUNT] = {0};
    uint64_t blame[STATE_COUNT] = {0};

    for (guint i = 0; i < scene->profile->totals->len; i++) {
        const struct total *total = &g_array_index(scene->profile->totals, struct total, i);
        const struct context *context = profile_context(scene->profile, total->context);

        assert_in_range(context->state, 0, STATE_COUNT - 1);
        if (context->measure == MEASURE_BLAME)
            blame[context->state] += total->amount;
        if (context->measure == MEASURE_TIME) {
            time[context->state] += total->amount;
            time_of_thread[total->thread] += total->amount;
        }
    }
    for (size_t thread = 0; thread < scene->count; thread++)
        assert_int_equal(time_of_thread[thread], TICKS * MS);
    for (enum state state = 0; state < STATE_COUNT; state++)
        assert_int_equal(blame[state], state_is_wait(state) ? time[state] : 0);
}

static void states_add_up_to_lifetimes_and_blame_to_waiting(void **state G_GNUC_UNUSED)
{
    static const size_t thread_counts[] = {1, 2, 3, 7, 16, 65, 256, SCENE_MAX_THREADS};
    uint64_t all_blame = 0;

    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        struct scene *scene = scene_new(thread_counts[seed % G_N_ELEMENTS(thread_counts)]);

        run_random_ticks(scene, random);
        assert_sums(scene);
        all_blame += scene_total(scene, MEASURE_BLAME, NULL);
        scene_free(scene);
    }
    assert_true(all_blame > SEEDS * TICKS * MS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(states_add_up_to_lifetimes_and_blame_to_waiting),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
