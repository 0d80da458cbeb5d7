#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "profile/chunk.h"
#include "profile/timeline.h"
#include "tests/unit/support/made_up.h"
#include "tests/unit/support/profiles.h"

static void collect(const struct span *span, void *spans)
{
    g_array_append_vals(spans, span, 1);
}

static GArray *spans_between(struct profile *profile, uint64_t from_ns, uint64_t to_ns)
{
    GArray *spans = g_array_new(FALSE, FALSE, sizeof(struct span));

    assert_true(timeline_visit(profile, from_ns, to_ns, collect, spans, NULL));
    return spans;
}

static void assert_span(const GArray *spans, guint index, uint64_t start_ms, uint64_t ms,
                        uint64_t amount)
{
    const struct span *span = &g_array_index(spans, struct span, index);

    assert_int_equal(span->start_ns, start_ms * MS);
    assert_int_equal(span->duration_ns, ms * MS);
    assert_int_equal(span->amount, amount);
}

static void equal_ticks_are_one_span_and_are_clipped_by_their_start(void **state G_GNUC_UNUSED)
{
    g_autoptr(Profile) profile = random_profile_new(1, 1);
    uint32_t context = made_up_context(profile, &(struct made_up_charge){.stack = "main"});

    for (uint64_t tick = 10; tick < 20; tick++)
        profile_charge(profile, tick, 0, context, tick < 16 ? 5 : 7);
    profile_charge(profile, 21, 0, context, 7);

    g_autoptr(GArray) all = spans_between(profile, 0, UINT64_MAX);
    assert_int_equal(all->len, 3);
    assert_span(all, 0, 10, 6, 30);
    assert_span(all, 1, 16, 4, 28);
    assert_span(all, 2, 21, 1, 7);

    g_autoptr(GArray) some = spans_between(profile, 12 * MS + 1, 17 * MS);
    assert_int_equal(some->len, 2);
    assert_span(some, 0, 13, 3, 15);
    assert_span(some, 1, 16, 1, 7);
}

static void a_range_holds_what_was_charged_in_it(void **state G_GNUC_UNUSED)
{
    g_autoptr(Profile) whole = random_profile_new(1, 5);
    g_autoptr(Profile) middle = random_profile_new(1, 5);

    random_profile_charge(whole, 1, 0, 700);
    random_profile_charge(whole, 2, 700, 2345);
    random_profile_charge(whole, 3, 2345, 2500);
    random_profile_charge(middle, 2, 700, 2345);

    g_autofree char *expected = describe_totals(middle);
    g_autofree char *range = describe_timeline(whole, 700 * MS, 2345 * MS);
    assert_string_equal(range, expected);

    timeline_forget_before(whole, 2000 * MS);
    g_autoptr(GArray) forgotten = spans_between(whole, 0, 2000 * MS);
    g_autoptr(GArray) kept = spans_between(whole, 2000 * MS, 2001 * MS);
    assert_int_equal(forgotten->len, 0);
    assert_true(kept->len >= 5);
}

/* More threads than one pass of the sort covers, and more runs in a second than a chunk holds. */
static void each_thread_of_a_huge_team_has_every_tick_in_order(void **state G_GNUC_UNUSED)
{
    enum {
        THREADS = 5000,
        TICKS = 120
    };
    g_autoptr(Profile) profile = random_profile_new(1, THREADS);
    g_autofree uint64_t *reached_ns = g_new0(uint64_t, THREADS);

    random_profile_charge(profile, 1, 0, TICKS);

    g_autoptr(GArray) spans = spans_between(profile, 0, UINT64_MAX);
    assert_true(spans->len > MAX_CHUNK_RUNS);
    for (guint i = 0; i < spans->len; i++) {
        const struct span *span = &g_array_index(spans, struct span, i);

        if (profile_context(profile, span->context)->measure != MEASURE_TIME)
            continue;
        assert_int_equal(span->start_ns, reached_ns[span->thread]);
        reached_ns[span->thread] += span->duration_ns;
    }
    for (unsigned thread = 0; thread < THREADS; thread++)
        assert_int_equal(reached_ns[thread], TICKS * MS);
}

static void a_chunk_that_does_not_fit_its_profile_is_refused(void **state G_GNUC_UNUSED)
{
    struct charge_run run = {.first_tick = 3, .ticks = 4, .thread = 9, .context = 300, .amount = 1};
    g_autoptr(GArray) runs = g_array_new(FALSE, FALSE, sizeof(struct charge_run));
    g_autoptr(GBytes) bytes = chunk_encode(g_array_append_val(runs, run));
    g_autoptr(GBytes) cut = g_bytes_new_from_bytes(bytes, 0, g_bytes_get_size(bytes) - 1);

    assert_true(chunk_decode(&(struct chunk){.ticks = 7, .runs = bytes}, 10, 301, runs));
    assert_memory_equal(runs->data, &run, sizeof(run));
    assert_false(chunk_decode(&(struct chunk){.ticks = 6, .runs = bytes}, 10, 301, runs));
    assert_false(chunk_decode(&(struct chunk){.ticks = 7, .runs = bytes}, 9, 301, runs));
    assert_false(chunk_decode(&(struct chunk){.ticks = 7, .runs = bytes}, 10, 300, runs));
    assert_false(chunk_decode(&(struct chunk){.ticks = 7, .runs = cut}, 10, 301, runs));
    assert_false(chunk_decode(&(struct chunk){.ticks = 7}, 10, 301, runs));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_ticks_are_one_span_and_are_clipped_by_their_start),
        cmocka_unit_test(a_range_holds_what_was_charged_in_it),
        cmocka_unit_test(each_thread_of_a_huge_team_has_every_tick_in_order),
        cmocka_unit_test(a_chunk_that_does_not_fit_its_profile_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
