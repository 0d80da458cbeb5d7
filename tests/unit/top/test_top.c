/* top's moving window, and its pages on screens of every size. */
#include <malloc.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "tests/unit/support/made_up.h"
#include "tests/unit/support/profiles.h"
#include "top/dashboard.h"
#include "top/keys.h"

static void run_for(struct profile *profile, struct window_mover *mover, uint32_t seed, unsigned ms)
{
    uint64_t now_ms = profile->recording.wall_ns / MS;

    random_profile_charge(profile, seed, now_ms, now_ms + ms);
    assert_true(window_mover_advance(mover, NULL));
}

static void a_frozen_window_holds_its_stretch_and_no_more(void **state G_GNUC_UNUSED)
{
    g_autoptr(Profile) profile = random_profile_new(1, 3);
    g_autoptr(Profile) stretch = random_profile_new(1, 3);
    struct window_mover *mover = window_mover_new(profile, 900 * MS, false);

    assert_true(window_mover_advance(mover, NULL));
    assert_null(window_mover_window(mover));
    for (uint32_t step = 0; step < 6; step++)
        run_for(profile, mover, step, 430);
    random_profile_charge(stretch, 4, 0, 430);
    random_profile_charge(stretch, 5, 430, 860);

    struct window *frozen = window_freeze(window_mover_window(mover), NULL);
    run_for(profile, mover, 6, 430);

    g_autofree char *expected = describe_totals(stretch);
    g_autofree char *totals = describe_totals(frozen->profile);
    g_autofree char *expected_start = describe_timeline(stretch, 0, 100 * MS);
    g_autofree char *start = describe_timeline(frozen->profile, 0, 100 * MS);
    assert_string_equal(totals, expected);
    assert_string_equal(start, expected_start);
    assert_int_equal(frozen->profile->recording.wall_ns, 860 * MS);
    assert_int_equal(frozen->profile->recording.samples, 3 * 860);
    window_free(frozen);
    window_mover_free(mover);
}

/* The first line of the page that holds the text, or NULL. Checks the page's height. */
static char *line_with(struct dashboard *dashboard, const struct window *window, int columns,
                       int lines, const char *text)
{
    struct page page;
    char *line = NULL;

    page_open(&page, columns, lines, false);
    dashboard_print(dashboard, &page, window, false);
    assert_int_equal(page_lines_used(&page), lines - 1);
    assert_true(page.highlighted < lines - 1 || page.highlighted < 0);

    const char *found = memmem(page.text, page.size, text, strlen(text));
    if (found)
        line = g_strndup(found, strcspn(found, "\n"));
    page_close(&page);
    return line;
}

static void memory_is_flat(void **state G_GNUC_UNUSED)
{
    g_autoptr(Profile) profile = random_profile_new(1, 4);
    struct window_mover *mover = window_mover_new(profile, 1000 * MS, false);
    struct dashboard *dashboard = dashboard_new();
    size_t early_bytes = 0;

    for (uint32_t step = 0; step < 300; step++) {
        run_for(profile, mover, step % 5, 200);
        dashboard_press(dashboard, PRESS_TAB, window_mover_window(mover));
        g_free(line_with(dashboard, window_mover_window(mover), 80, 24, "q quit"));
        if (step == 99)
            early_bytes = mallinfo2().uordblks;
    }
    /* The 40 seconds in between would take ten times this if they were kept. */
    assert_in_range(mallinfo2().uordblks, 0, early_bytes + 30000);
    dashboard_free(dashboard);
    window_mover_free(mover);
}

static void threads_fold_until_they_fit(void **state G_GNUC_UNUSED)
{
    static const struct {
        unsigned threads;
        const char *text;
    } cases[] = {
        {4, "par.id"},
        {64, "64 threads, 1 in each cell"},
        {500, "500 threads, 1 in each cell"},
        {2000, "2000 threads, 4 in each cell"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Profile) profile = random_profile_new(1, cases[i].threads);
        struct window_mover *mover = window_mover_new(profile, NS_PER_SECOND, false);
        struct dashboard *dashboard = dashboard_new();

        run_for(profile, mover, 1, 5);

        const struct window *window = window_mover_window(mover);
        g_autofree char *threads = line_with(dashboard, window, 80, 24, cases[i].text);
        g_autofree char *tabs = line_with(dashboard, window, 80, 24, "[1 Regions]");
        assert_non_null(threads);
        assert_non_null(tabs);
        dashboard_free(dashboard);
        window_mover_free(mover);
    }
}

static void any_keys_on_any_screen_give_a_page_of_its_height(void **state G_GNUC_UNUSED)
{
    static const gunichar keys[] = {
        '1',
        '2',
        '3',
        '4',
        '5',
        's',
        '<',
        'r',
        '/',
        'f',
        'p',
        '?',
        0x4e16,
        PRESS_ENTER,
        PRESS_ENTER,
        PRESS_RIGHT,
        PRESS_ESCAPE,
        PRESS_BACKSPACE,
        PRESS_UP,
        PRESS_DOWN,
        PRESS_END,
        PRESS_PAGE_UP,
        PRESS_PAGE_DOWN,
        PRESS_BACK_TAB,
    };
    g_autoptr(Profile) profile = random_profile_new(1, 12);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct window_mover *mover = window_mover_new(profile, 30 * MS, false);
    struct dashboard *dashboard = dashboard_new();

    for (uint32_t step = 0; step < 3000; step++) {
        if (step % 20 == 19)
            run_for(profile, mover, step, 10);

        const struct window *window = window_mover_window(mover);
        assert_true(
            dashboard_press(dashboard, keys[g_rand_int(random) % G_N_ELEMENTS(keys)], window));
        g_free(line_with(dashboard, window, g_rand_int_range(random, 1, 130),
                         g_rand_int_range(random, 1, 40), "q quit"));
    }
    dashboard_free(dashboard);
    window_mover_free(mover);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_frozen_window_holds_its_stretch_and_no_more),
        cmocka_unit_test(memory_is_flat),
        cmocka_unit_test(threads_fold_until_they_fit),
        cmocka_unit_test(any_keys_on_any_screen_give_a_page_of_its_height),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
