/* The sampler on the real kernel, with a sink that the test controls. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sampler/sampler.h"
#include "tests/unit/support/requirements.h"

/* At this rate a busy CPU fills its buffer in about 1.2 s. */
#define HZ 9973
#define DELAY_S 2

static void take_slowly_at_first(void *data, uint64_t tick G_GNUC_UNUSED,
                                 const struct sample *samples G_GNUC_UNUSED, size_t count)
{
    uint64_t *taken = data;

    if (*taken == 0)
        sleep(DELAY_S);
    *taken += count;
}

static void ignore_thread(void *data G_GNUC_UNUSED, struct followed_thread *thread G_GNUC_UNUSED)
{
}

static void ignore_image(void *data G_GNUC_UNUSED, struct image *image G_GNUC_UNUSED)
{
}

static pid_t start_spinner(void)
{
    pid_t child = fork();

    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (;;)
            continue;
    }
    return child;
}

static void a_slow_look_up_loses_no_sample(void **state G_GNUC_UNUSED)
{
    uint64_t taken = 0;
    struct sampler_options options = {
        .frequency_hz = HZ,
        .sink = {.snapshot = take_slowly_at_first, .thread_ended = ignore_thread, .data = &taken},
        .image_ended = ignore_image,
    };

    require_root();

    pid_t spinner = start_spinner();
    struct sampler *sampler = sampler_open(&options, NULL);
    assert_non_null(sampler);
    assert_non_null(sampler_attach(sampler, spinner, false, NULL));
    assert_true(sampler_start(sampler, NULL));
    assert_true(sampler_run(sampler, -1, 100, NULL));
    sampler_finish(sampler);

    assert_int_equal(sampler_quality(sampler).dropped_ticks, 0);
    assert_true(taken > (uint64_t)DELAY_S * HZ);
    sampler_free(sampler);
    kill(spinner, SIGKILL);
    waitpid(spinner, NULL, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slow_look_up_loses_no_sample),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
