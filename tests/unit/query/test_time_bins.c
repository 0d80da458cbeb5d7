/* Cutting a timeline into bins, for the HTML report. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "query/time/state_grid.h"
#include "query/time/time_slices.h"
#include "tests/unit/support/made_up.h"

#define TICKS 10000
#define KEYS 20

static struct span span_of(unsigned start_ms, unsigned ms, uint32_t thread, uint32_t context)
{
    return (struct span){start_ms * MS, ms * MS, ms * MS, thread, context};
}

static void an_axis_starts_on_a_tick_and_has_whole_ticks_in_each_bin(G_GNUC_UNUSED void **state)
{
    struct recording recording = {.frequency_hz = MADE_UP_HZ};
    struct time_axis axis = time_axis_of(&recording, MS / 2, 101 * MS, 30);

    assert_int_equal(axis.start_ns, MS);
    assert_int_equal(axis.bin_ns, 4 * MS);
    assert_int_equal(axis.bin_count, 25);
    assert_int_equal(time_axis_of(&recording, 0, 0, 30).bin_count, 1);
}

static void slices_grow_to_fit_their_limit_and_stay_exact(G_GNUC_UNUSED void **state)
{
    const uint32_t max_entries = 4000;
    g_autoptr(TimeSlices) slices = time_slices_new((struct time_axis){0, MS, TICKS}, max_entries);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    static int64_t left[TICKS][KEYS];

    for (int i = 0; i < 5000; i++) {
        unsigned ms = g_rand_int_range(random, 1, 200);
        unsigned start = g_rand_int_range(random, 0, TICKS - ms);
        uint32_t key = g_rand_int_range(random, 0, KEYS);
        struct span span = span_of(start, ms, 0, 0);

        time_slices_add(slices, &span, key);
        for (unsigned tick = start; tick < start + ms; tick++)
            left[tick][key] += MS;
    }
    assert_in_range(slices->entries->len, max_entries / 2, max_entries);

    uint64_t ticks_in_slice = slices->axis.bin_ns / MS;
    for (guint i = 0; i < slices->entries->len; i++) {
        const struct slice_entry *entry = &g_array_index(slices->entries, struct slice_entry, i);

        left[entry->slice * ticks_in_slice][entry->key] -= entry->amount;
    }
    for (unsigned key = 0; key < KEYS; key++) {
        int64_t sum = 0;

        for (unsigned tick = 0; tick < TICKS; tick++) {
            sum += left[tick][key];
            if ((tick + 1) % ticks_in_slice == 0 || tick + 1 == TICKS)
                assert_int_equal(sum, 0);
        }
    }
}

static void a_bin_is_shared_among_its_states(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) profile = made_up_profile(3 * STATE_GRID_MAX_CELLS);
    struct made_up_charge working = {.stack = "main", .ms = 1};
    struct made_up_charge waiting = {.stack = "main", .state = STATE_BARRIER};

    made_up_process(profile, 100, 1);
    made_up_add(profile, &working);

    g_autoptr(Selection) selection = selection_new(profile, NULL, NULL);
    g_autoptr(StateGrid) grid = state_grid_new(selection, selection->to_ns);
    struct span spans[] = {span_of(0, 4, 0, made_up_context(profile, &working)),
                           span_of(4, 3, 0, made_up_context(profile, &waiting))};
    state_grid_add(grid, &spans[0]);
    state_grid_add(grid, &spans[1]);

    g_autoptr(GByteArray) shares = state_grid_shares(grid);
    static const guint8 expected[4][STATE_COUNT] = {
        {[STATE_WORK] = 255}, {[STATE_WORK] = 85, [STATE_BARRIER] = 170}, {[STATE_BARRIER] = 85}};
    assert_int_equal(shares->len, STATE_GRID_MAX_CELLS * STATE_COUNT);
    assert_memory_equal(shares->data, expected, sizeof(expected));
}

static void the_shortest_lived_threads_give_way(G_GNUC_UNUSED void **state)
{
    const uint32_t extra = 5;
    g_autoptr(Profile) profile = made_up_profile(2000);

    made_up_process(profile, 100, STATE_GRID_MAX_ROWS + extra);
    for (uint32_t thread = 0; thread < profile->threads->len; thread++)
        MADE_UP(profile, .thread = thread, .stack = "main", .ms = thread + 1);

    g_autoptr(Selection) selection = selection_new(profile, NULL, NULL);
    g_autoptr(StateGrid) grid = state_grid_new(selection, selection->to_ns);
    assert_int_equal(grid->omitted_threads, extra);
    assert_int_equal(grid->threads->len, STATE_GRID_MAX_ROWS);
    assert_int_equal(g_array_index(grid->threads, uint32_t, 0), extra);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_axis_starts_on_a_tick_and_has_whole_ticks_in_each_bin),
        cmocka_unit_test(slices_grow_to_fit_their_limit_and_stay_exact),
        cmocka_unit_test(a_bin_is_shared_among_its_states),
        cmocka_unit_test(the_shortest_lived_threads_give_way),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
