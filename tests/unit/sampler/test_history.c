#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glib.h>

#include "sampler/perf/history.h"

#define PERIOD_NS NS_PER_MS
#define TICKS 32

enum known_stack {
    IN_WORK = 1,
    IN_YIELD,
    IN_NAP
};

static uint64_t stack_at[TICKS];

/* This takes the place of the one in core.a. */
void ticks_add(struct ticks *ticks G_GNUC_UNUSED, const struct tick_claim *claim)
{
    for (uint64_t tick = claim->first_tick; tick <= claim->last_tick; tick++)
        stack_at[tick] = claim->observation->stack;
}

static struct sighting *sighting_of(enum known_stack stack, uint64_t time_ns)
{
    struct sighting *sighting = g_rc_box_new0(struct sighting);

    sighting->observation = (struct observation){
        .time_ns = time_ns, .stack = stack, .system_call = stack == IN_NAP ? 35 : NO_SYSTEM_CALL};
    return sighting;
}

static void tell(struct history *history, uint64_t time_us, enum task_news news,
                 enum known_stack stack)
{
    struct stack_copy copy = {.began_ns = time_us * NS_PER_US};
    struct task_record record = {copy.began_ns, .news = news, .copy = &copy};
    struct sighting *sighting = stack ? sighting_of(stack, copy.began_ns) : NULL;

    history_add(history, &record, sighting);
    g_clear_pointer(&sighting, g_rc_box_release);
}

/*
 *  ms   0    1.5                9.5 9.52          19.5
 *       | runs | waits for a CPU | runs | yields   |
 */
static void wait_twice(bool is_first_found_outside_runtime)
{
    struct history *history = history_new(PERIOD_NS, 0, TASK_RUNNING);

    tell(history, 1000, TASK_SAMPLED, IN_WORK);
    tell(history, 1500, TASK_PREEMPTED, 0);
    tell(history, 9500, TASK_GOT_CPU, 0);
    tell(history, 9520, TASK_PREEMPTED, 0);
    if (is_first_found_outside_runtime)
        history_add(
            history,
            &(struct task_record){11000 * NS_PER_US, .news = TASK_FOUND_PREEMPTED,
                                  .copy = &(struct stack_copy){.began_ns = 4000 * NS_PER_US}},
            NULL);
    tell(history, 11000, TASK_FOUND_YIELDING, IN_YIELD);
    tell(history, 19500, TASK_GOT_CPU, 0);
    history_claim(history, &(struct claim_order){.known_ns = 19600 * NS_PER_US, .last_tick = 19});
    history_free(history);
}

static void a_yielder_is_where_it_was_found_from_its_first_wait_on(void **state G_GNUC_UNUSED)
{
    wait_twice(false);
    assert_int_equal(stack_at[1], IN_WORK);
    assert_int_equal(stack_at[2], IN_YIELD);
    assert_int_equal(stack_at[19], IN_YIELD);
}

static void a_thread_that_was_preempted_in_its_work_did_not_yield_yet(void **state G_GNUC_UNUSED)
{
    wait_twice(true);
    assert_int_equal(stack_at[9], IN_WORK);
    assert_int_equal(stack_at[10], IN_YIELD);
}

/* A nap, and then samples at every period but the third. */
static uint64_t stack_in_gap(uint64_t place_since_ns, bool sleeps_in_gap)
{
    struct cpu_time *time = cpu_time_new(PERIOD_NS);
    struct sighting *nap = sighting_of(IN_NAP, 1);
    struct observation observation;

    cpu_time_add_sleep(time, 0, nap);
    g_rc_box_release(nap);
    for (uint64_t period = 1; period <= 5; period += period == 2 ? 2 : 1) {
        struct sighting *sample = sighting_of(IN_WORK, period * PERIOD_NS);

        if (period == 4 && sleeps_in_gap)
            cpu_time_fall_asleep(time, 3 * PERIOD_NS);
        cpu_time_add_sample(time, period * PERIOD_NS, sample, false);
        g_rc_box_release(sample);
    }
    cpu_time_observe(time, (struct cpu_moment){3 * PERIOD_NS, .place_since_ns = place_since_ns},
                     &observation);
    cpu_time_free(time);
    assert_true(observation.flags & OBSERVED_IN_KERNEL);
    return observation.stack;
}

static void time_in_the_kernel_is_in_no_call_of_code_that_was_left(void **state G_GNUC_UNUSED)
{
    assert_int_equal(stack_in_gap(0, true), IN_NAP);
    assert_int_equal(stack_in_gap(PERIOD_NS / 2, true), IN_WORK);
}

static void a_sleep_explains_no_gap_that_has_none(void **state G_GNUC_UNUSED)
{
    assert_int_equal(stack_in_gap(0, false), IN_WORK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_yielder_is_where_it_was_found_from_its_first_wait_on),
        cmocka_unit_test(a_thread_that_was_preempted_in_its_work_did_not_yield_yet),
        cmocka_unit_test(time_in_the_kernel_is_in_no_call_of_code_that_was_left),
        cmocka_unit_test(a_sleep_explains_no_gap_that_has_none),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
