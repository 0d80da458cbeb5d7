/* An interval that excludes "no gain" must be rare under noise, and usual under a real gain. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "experiment/timings.h"

#define ATTEMPTS 2000

/* Noise only adds time: up to a fifth, and one run in ten takes up to twice as long. */
static GArray *noisy(GRand *random, double ns, unsigned runs)
{
    GArray *timings = g_array_new(FALSE, FALSE, sizeof(double));

    while (timings->len < runs) {
        double timing =
            ns * g_rand_double_range(random, 1, g_rand_int_range(random, 0, 10) ? 1.2 : 2);

        g_array_append_val(timings, timing);
    }
    return timings;
}

static unsigned gains_claimed(double speedup, unsigned runs)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    unsigned count = 0;

    for (unsigned attempt = 0; attempt < ATTEMPTS; attempt++) {
        g_autoptr(GArray) before = noisy(random, speedup, runs);
        g_autoptr(GArray) after = noisy(random, 1, runs);

        count += timings_gain(before, after).low_ns > 0;
    }
    return count;
}

static void noise_is_seldom_a_gain(G_GNUC_UNUSED void **state)
{
    for (unsigned runs = 1; runs <= 12; runs++)
        assert_in_range(gains_claimed(1, runs), 0, ATTEMPTS / 30);
}

static void a_real_gain_is_found(G_GNUC_UNUSED void **state)
{
    assert_in_range(gains_claimed(1.6, 6), ATTEMPTS * 9 / 10, ATTEMPTS);
}

static void three_runs_prove_nothing(G_GNUC_UNUSED void **state)
{
    assert_int_equal(gains_claimed(10, 3), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(noise_is_seldom_a_gain),
        cmocka_unit_test(a_real_gain_is_found),
        cmocka_unit_test(three_runs_prove_nothing),
    };

    return cmocka_run_group_tests_name("timings", tests, NULL, NULL);
}
