#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glib.h>

#include "sampler/run_queue.h"

static void a_queue_gives_runs_by_tick_in_whatever_order_they_came(void **state G_GNUC_UNUSED)
{
    struct run_queue queue = {0};

    for (uint64_t first = 30; first < 60; first += 10)
        run_queue_add(&queue, (struct tick_run){first, first + 9, NULL});
    run_queue_add(&queue, (struct tick_run){10, 19, NULL});
    run_queue_add(&queue, (struct tick_run){30, 34, NULL});
    run_queue_sort(&queue);

    assert_int_equal(run_queue_advance(&queue, 19)->first_tick, 10);
    assert_int_equal(run_queue_advance(&queue, 20)->last_tick, 39);
    run_queue_compact(&queue);
    assert_int_equal(queue.count, 4);
    assert_int_equal(run_queue_advance(&queue, 40)->first_tick, 40);
    assert_null(run_queue_advance(&queue, 60));
    run_queue_clear(&queue);
}

/* One in three has no slot, and one in three holds a lock. */
static const struct stored_run *store_tick(struct run_store *store, uint64_t tick)
{
    struct observation observation = {.time_ns = tick, .flags = tick % 3 ? OBSERVED_SLOT : 0};
    struct tick_claim claim = {tick, tick, tick, &(struct thread_identity){0}, &observation};

    observation.slot.open[TABLE_MAX_OPEN - 1] = tick;
    observation.slot.status.held_count = tick % 3 == 2 ? TABLE_MAX_HELD : 0;
    observation.slot.held[TABLE_MAX_HELD - 1].address = tick;
    return run_store_add(store, &claim);
}

static void assert_is_of_tick(const struct stored_run *run, uint64_t tick)
{
    assert_int_equal(run->woken, tick);
    assert_int_equal(run->observation.time_ns, tick);
    if (tick % 3 > 0)
        assert_int_equal(run->observation.slot.open[TABLE_MAX_OPEN - 1], tick);
    if (tick % 3 == 2)
        assert_int_equal(run->observation.slot.held[TABLE_MAX_HELD - 1].address, tick);
}

static void a_run_is_whole_until_released_and_its_room_is_reused(void **state G_GNUC_UNUSED)
{
    enum {
        OPEN_TICKS = 1000,
        LAST_TICK = 50000
    };
    struct run_store *store = run_store_new();
    g_autoptr(GHashTable) pages = g_hash_table_new(NULL, NULL);
    const struct stored_run *sleeper = store_tick(store, LAST_TICK);
    const struct stored_run *open[OPEN_TICKS];

    for (uint64_t tick = 0; tick < LAST_TICK; tick++) {
        if (tick >= OPEN_TICKS) {
            assert_is_of_tick(open[tick % OPEN_TICKS], tick - OPEN_TICKS);
            run_store_release(store, tick - OPEN_TICKS);
        }
        open[tick % OPEN_TICKS] = store_tick(store, tick);
        g_hash_table_add(pages, GSIZE_TO_POINTER((uintptr_t)open[tick % OPEN_TICKS] / 4096));
    }
    assert_is_of_tick(sleeper, LAST_TICK);
    assert_true(g_hash_table_size(pages) < 2 * sizeof(struct stored_run) * OPEN_TICKS / 4096);
    run_store_free(store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_queue_gives_runs_by_tick_in_whatever_order_they_came),
        cmocka_unit_test(a_run_is_whole_until_released_and_its_room_is_reused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
