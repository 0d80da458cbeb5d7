/* The sampler on the real kernel, with a sink that the test controls. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sampler/sampler.h"
#include "tests/unit/support/requirements.h"

/* At this rate a busy CPU fills its buffer in about 1.2 s. */
#define HZ 9973
#define DELAY_S 2
/* Copies of such a frame fill it ten times over, but never faster than memory can take them. */
#define COPYING_HZ 499
#define FRAME_BYTES (60 << 10)
#define COPYING_US 500000

struct stack_counts {
    volatile bool *is_released;
    uint64_t unfinished;
    uint64_t cut;
};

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

/* Has the spinner enter new code while the collector is kept busy. */
static void release_and_count(void *data, uint64_t tick G_GNUC_UNUSED, const struct sample *samples,
                              size_t count G_GNUC_UNUSED)
{
    struct stack_counts *counts = data;

    if (!*counts->is_released) {
        *counts->is_released = true;
        g_usleep(COPYING_US);
    }
    counts->unfinished += samples->is_new && samples->observation->flags & OBSERVED_UNFINISHED;
    counts->cut += samples->is_new && (!samples->stack || samples->stack->outcome != WALK_COMPLETE);
}

/* It starts a page, so BPF cannot have its rows from the code before it. */
__attribute__((noinline, aligned(4096), section(".text.unseen"))) static void spin_in_new_code(void)
{
    volatile char frame[FRAME_BYTES];

    for (frame[0] = 1; frame[0];)
        continue;
    __asm__ volatile(".p2align 12");
}

static pid_t start_spinner(const volatile bool *is_released)
{
    pid_t child = fork();

    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        while (!*is_released)
            continue;
        spin_in_new_code();
    }
    return child;
}

static struct sampler_quality sample_spinner(uint32_t hz, struct sample_sink sink,
                                             const volatile bool *is_released)
{
    struct sampler_options options = {hz, .sink = sink, .image_ended = ignore_image};
    pid_t spinner = start_spinner(is_released);

    options.sink.thread_ended = ignore_thread;

    struct sampler *sampler = sampler_open(&options, NULL);
    assert_non_null(sampler);
    assert_non_null(sampler_attach(sampler, spinner, false, NULL));
    assert_true(sampler_start(sampler, NULL));
    assert_true(sampler_run(sampler, -1, 100, NULL));
    sampler_finish(sampler);

    struct sampler_quality quality = sampler_quality(sampler);
    sampler_free(sampler);
    kill(spinner, SIGKILL);
    waitpid(spinner, NULL, 0);
    return quality;
}

static void a_slow_look_up_loses_no_sample(void **state G_GNUC_UNUSED)
{
    uint64_t taken = 0;
    struct sample_sink sink = {.snapshot = take_slowly_at_first, .data = &taken};

    require_root();
    assert_int_equal(sample_spinner(HZ, sink, &(bool){false}).dropped_ticks, 0);
    assert_true(taken > (uint64_t)DELAY_S * HZ);
}

static void a_slow_look_up_cuts_no_stack_in_new_code(void **state G_GNUC_UNUSED)
{
    require_root();

    bool *shared = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    struct stack_counts counts = {.is_released = shared};
    struct sample_sink sink = {.snapshot = release_and_count, .data = &counts};

    sample_spinner(COPYING_HZ, sink, shared);
    munmap(shared, 1);
    assert_true(counts.unfinished > 100);
    assert_int_equal(counts.cut, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slow_look_up_loses_no_sample),
        cmocka_unit_test(a_slow_look_up_cuts_no_stack_in_new_code),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
