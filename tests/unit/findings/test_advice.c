/* Advice follows from what was observed, and never proposes what is already so. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "tests/unit/support/made_up_run.h"

#define IN_LOOP(schedule) IN_SOLVE ";{" schedule "}solve a.c:22"

static void assert_says(const char *text, const char *words)
{
    if (!strstr(text, words))
        fail_msg("`%s` is not in: %s", words, text);
}

static void straggle_in(struct made_up_run *run, const char *stack)
{
    struct made_up_activity busy = {STATE_WORK, stack, 0};

    all(run, 600, busy);
    phase_of(run, 400, 1, busy, (struct made_up_activity){STATE_BARRIER, stack, 0});
}

static void an_uneven_static_loop_is_told_dynamic(void **state)
{
    straggle_in(*state, IN_LOOP("static"));
    expect_findings(*state, 1);
    assert_says(expect(*state, 0, "imbalance", "solve a.c:22", 300), "Use schedule(dynamic)");
    expect_settings(*state, 0, "");
}

static void an_uneven_dynamic_loop_is_not(void **state)
{
    straggle_in(*state, IN_LOOP("dynamic"));
    expect_findings(*state, 1);
    assert_says(expect(*state, 0, "imbalance", "solve a.c:22", 300), "Split the longest");
}

static void a_schedule_from_the_environment_is_fixed_there(void **state)
{
    straggle_in(*state, IN_LOOP("runtime-schedule"));
    set_settings(*state, "OMP_SCHEDULE=' Static, 100'");
    expect_findings(*state, 1);
    expect_settings(*state, 0, "OMP_SCHEDULE=dynamic");

    set_settings(*state, "OMP_SCHEDULE='nonmonotonic:dynamic'");
    expect_findings(*state, 1);
    expect_settings(*state, 0, "");
}

static void unevenness_before_nowait_is_placed_at_its_own_loop(void **state)
{
    struct made_up_activity first = {STATE_WORK, IN_LOOP("static"), 0};
    struct made_up_activity second = {STATE_WORK, IN_SOLVE ";{static}solve a.c:26", 0};

    all(*state, 200, first);
    phase_of(*state, 400, 1, first, second);
    phase_of(*state, 400, 1, second, (struct made_up_activity){STATE_BARRIER, second.stack, 0});
    expect_findings(*state, 1);
    expect(*state, 0, "imbalance", "solve a.c:22", 300);
}

static void a_single_is_serial_but_not_the_code_before_it(void **state)
{
    const char *single = "main a.c:9;{single}solve a.c:20;{parallel}solve a.c:20";

    all(*state, 600, working);
    phase_of(*state, 400, 1, (struct made_up_activity){STATE_WORK, single, 0},
             (struct made_up_activity){STATE_BARRIER, single, 0});
    straggle_in(*state, IN_SOLVE ";{single}solve a.c:28");
    expect_findings(*state, 2);

    guint serial_first =
        finding_at(((struct made_up_run *)*state)->findings->list, 0)->cause == CAUSE_SERIAL;
    expect(*state, !serial_first, "serial", "solve a.c:20", 300);
    expect(*state, serial_first, "imbalance", "solve a.c:28", 300);
}

static void overhead_in_a_static_loop_is_not_told_static(void **state)
{
    all(*state, 500, (struct made_up_activity){STATE_WORK, IN_LOOP("static"), 0});
    all(*state, 500, (struct made_up_activity){STATE_RUNTIME, IN_LOOP("static"), 0});
    expect_findings(*state, 1);
    assert_null(strstr(expect(*state, 0, "granularity", "solve a.c:22", 500), "static"));
}

static void overhead_in_a_dynamic_loop_names_its_chunk(void **state)
{
    all(*state, 500, (struct made_up_activity){STATE_WORK, IN_LOOP("dynamic"), 0});
    all(*state, 500, (struct made_up_activity){STATE_RUNTIME, IN_LOOP("dynamic"), 0});
    expect_findings(*state, 1);
    /* A lower bound, and so less two standard errors of 16 ticks. */
    assert_says(expect(*state, 0, "granularity", "solve a.c:22", 500 - 32), "schedule(dynamic,1)");
}

static void wake_ups_name_the_setting_that_causes_them(void **state)
{
    struct made_up_activity waking = {STATE_RUNTIME, IN_SOLVE ";{runtime}wake;{kernel}do_futex",
                                      CONTEXT_IN_KERNEL};

    all(*state, 600, working);
    phase_of(*state, 100, 0, waking, waiting);
    phase_of(*state, 300, 0, waiting,
             (struct made_up_activity){STATE_BARRIER, IN_SOLVE, CONTEXT_RUNNABLE});
    set_settings(*state, "GOMP_SPINCOUNT='0' OMP_WAIT_POLICY='PASSIVE '");
    expect_findings(*state, 1);
    expect(*state, 0, "setting", "solve a.c:20", 400);
    expect_settings(*state, 0, "OMP_WAIT_POLICY");

    set_settings(*state, "OMP_WAIT_POLICY='active'");
    expect_findings(*state, 1);
    expect(*state, 0, "granularity", "solve a.c:20", 400);
}

static void fault_pages(struct made_up_run *run, uint64_t repeated_percent, const char *release)
{
    serial(run, 390, STATE_WORK, "main a.c:5;fill a.c:70;{kernel}asm_exc_page_fault",
           CONTEXT_IN_KERNEL);
    serial(run, 10, STATE_WORK, release, CONTEXT_IN_KERNEL);
    all(run, 600, working);
    profile_process(run->profile, 0)->page_faults = 100;
    profile_process(run->profile, 0)->repeated_faults = repeated_percent;
}

static void trimming_is_blamed_for_the_faults_that_repeat(void **state)
{
    fault_pages(*state, 75, "main a.c:6;{system}free;{kernel}__do_sys_brk");
    set_settings(*state, "MALLOC_MMAP_MAX_='0'");
    expect_findings(*state, 2);
    expect(*state, 0, "kernel", "fill a.c:70", 300);
    expect_settings(*state, 0, "MALLOC_TRIM_THRESHOLD_=2000000000");
    assert_says(expect(*state, 1, "kernel", "fill a.c:70", 100), "for the first time");
}

static void memory_that_is_freed_once_is_no_trimming(void **state)
{
    fault_pages(*state, 0, "main a.c:6;{system}free;{kernel}__x64_sys_munmap");
    expect_findings(*state, 1);
    expect_settings(*state, 0, "");
    assert_null(strstr(expect(*state, 0, "kernel", "fill a.c:70", 400), "NUMA"));
}

static void the_programs_own_munmap_gets_no_malloc_setting(void **state)
{
    fault_pages(*state, 100, "main a.c:6;{system}munmap;{kernel}__x64_sys_munmap");
    expect_findings(*state, 1);
    expect_settings(*state, 0, "");
}

static void a_serial_first_touch_on_two_nodes_is_named(void **state)
{
    struct made_up_run *run = *state;

    fault_pages(run, 0, "main a.c:5;fill a.c:70;{kernel}asm_exc_page_fault");
    profile_process(run->profile, 0)->host_nodes =
        profile_intern_string(run->profile, "0-31;32-63");
    expect_findings(run, 1);
    assert_says(expect(run, 0, "kernel", "fill a.c:70", 400), "one of the 2 NUMA nodes");
}

static void allocation_is_placed_where_it_allocates(void **state)
{
    all(*state, 600, working);
    all(*state, 150,
        (struct made_up_activity){STATE_WORK, IN_SOLVE ";step a.c:31;{system}malloc", 0});
    all(*state, 250,
        (struct made_up_activity){STATE_WORK, IN_SOLVE ";step a.c:39;{system}free", 0});
    expect_findings(*state, 1);
    expect(*state, 0, "allocation", "step a.c:31", 400 - 31); /* less two standard errors */
    assert_int_equal(finding_at(((struct made_up_run *)*state)->findings->list, 0)->places->len, 2);
}

static void binding_names_the_variable_that_does_it(void **state)
{
    take_turns_on_one_cpu(*state);
    set_settings(*state, "OMP_NUM_THREADS='4' OMP_PLACES='{0}' OMP_PROC_BIND='close'");
    expect_findings(*state, 1);
    expect_settings(*state, 0, "OMP_PLACES");
}

static void threads_beyond_a_quota_are_told_to_fit_it(void **state)
{
    struct made_up_run *run = *state;

    all(run, 300, working);
    all(run, 200, waiting);
    all(run, 500, (struct made_up_activity){STATE_PREEMPTED, IN_SOLVE, 0});
    profile_process(run->profile, 0)->quota.millicpus = 2000;
    set_settings(run, "OMP_NUM_THREADS='4'");
    expect_findings(run, 1);
    expect(run, 0, "setting", "solve a.c:20", 400);
    expect_settings(run, 0, "OMP_NUM_THREADS=2");

    set_settings(run, "OMP_NUM_THREADS='2'");
    expect_findings(run, 1);
    expect_settings(run, 0, "");
    assert_says(expect(run, 0, "setting", "solve a.c:20", 400), "num_threads");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(an_uneven_static_loop_is_told_dynamic),
        RUN_TEST(an_uneven_dynamic_loop_is_not),
        RUN_TEST(a_schedule_from_the_environment_is_fixed_there),
        RUN_TEST(unevenness_before_nowait_is_placed_at_its_own_loop),
        RUN_TEST(a_single_is_serial_but_not_the_code_before_it),
        RUN_TEST(overhead_in_a_static_loop_is_not_told_static),
        RUN_TEST(overhead_in_a_dynamic_loop_names_its_chunk),
        RUN_TEST(wake_ups_name_the_setting_that_causes_them),
        RUN_TEST(trimming_is_blamed_for_the_faults_that_repeat),
        RUN_TEST(memory_that_is_freed_once_is_no_trimming),
        RUN_TEST(the_programs_own_munmap_gets_no_malloc_setting),
        RUN_TEST(a_serial_first_touch_on_two_nodes_is_named),
        RUN_TEST(allocation_is_placed_where_it_allocates),
        RUN_TEST(binding_names_the_variable_that_does_it),
        RUN_TEST(threads_beyond_a_quota_are_told_to_fit_it),
    };

    return cmocka_run_group_tests_name("advice", tests, NULL, NULL);
}
