/* What the finders make of runs whose every tick is known. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>
#include <signal.h>

#include "profile/locks.h"
#include "tests/unit/support/made_up_run.h"

static void a_healthy_run_has_none(void **state)
{
    serial(*state, 20, STATE_WORK, "main a.c:5", 0);
    all(*state, 960, working);
    phase_of(*state, 20, 1, working, waiting);
    expect_findings(*state, 0);
}

static void serial_code_gains_all_but_one_threads_share(void **state)
{
    serial(*state, 400, STATE_WORK, "main a.c:5;load a.c:40;{system}strtod", 0);
    all(*state, 600, working);
    expect_findings(*state, 1);
    assert_non_null(strstr(expect(*state, 0, "serial", "load a.c:40", 300), "strtod"));
}

static void the_error_is_two_sigma_of_the_ticks(void **state)
{
    struct made_up_run *run = *state;

    serial(run, 500, STATE_BLOCKED, "main a.c:5;{system}read", 0);
    all(run, 500, working);
    expect_findings(run, 1);
    assert_in_range(finding_at(run->findings->list, 0)->error_ns, 31 * MS, 32 * MS);
}

static void serial_code_counts_before_the_workers_exist(void **state)
{
    struct made_up_run *run = *state;
    struct made_up_activity alone = {STATE_WORK, "main a.c:5;load a.c:40", 0};

    run->now_ms = made_up_phase(run->profile, 0, 0, 400, &alone, 1);
    all(run, 600, working);
    expect_findings(run, 1);
    expect(run, 0, "serial", "load a.c:40", 300);
}

static void small_serial_parts_move_up_to_their_caller(void **state)
{
    for (int i = 0; i < 10; i++) {
        g_autofree char *stack = g_strdup_printf("main a.c:5;setup a.c:50;part%d b.c:3", i);

        serial(*state, 20, STATE_WORK, stack, 0);
    }
    serial(*state, 400, STATE_WORK, "main a.c:5;setup a.c:51;mesh b.c:9", 0);
    all(*state, 400, working);
    expect_findings(*state, 2);
    expect(*state, 0, "serial", "mesh b.c:9", 300);
    expect(*state, 1, "serial", "setup a.c:50", 150);
}

static void a_place_skips_system_headers(void **state)
{
    serial(*state, 400, STATE_WORK, "main a.c:5;std::sort /usr/include/c++/12/algo.h:7", 0);
    all(*state, 600, working);
    expect_findings(*state, 1);
    expect(*state, 0, "serial", "main a.c:5", 300);
}

static void a_straggler_is_imbalance(void **state)
{
    all(*state, 600, working);
    phase_of(*state, 400, 2, (struct made_up_activity){STATE_WORK, IN_SOLVE ";slow a.c:60", 0},
             waiting);
    expect_findings(*state, 1);
    assert_non_null(strstr(expect(*state, 0, "imbalance", "solve a.c:20", 300), "in slow"));
}

static void a_straggler_that_moves_is_imbalance_too(void **state)
{
    all(*state, 600, working);
    for (unsigned member = 0; member < TEAM; member++)
        phase_of(*state, 100, member, working, waiting);
    expect_findings(*state, 1);
    expect(*state, 0, "imbalance", "solve a.c:20", 300);
}

static void small_uneven_regions_share_a_finding(void **state)
{
    all(*state, 800, working);
    for (int line = 1; line <= 5; line++) {
        g_autofree char *stack = g_strdup_printf("main a.c:9;{parallel}loops b.c:%d", line);

        phase_of(*state, 40 + (line == 3), 0, (struct made_up_activity){STATE_WORK, stack, 0},
                 (struct made_up_activity){STATE_BARRIER, stack, 0});
    }
    expect_findings(*state, 1);
    assert_non_null(strstr(expect(*state, 0, "imbalance", "loops b.c:3", 151), "5 constructs"));
    assert_int_equal(finding_at(((struct made_up_run *)*state)->findings->list, 0)->places->len, 5);
}

static void a_neighbours_load_is_not_imbalance(void **state)
{
    all(*state, 400, working);
    for (unsigned member = 0; member < TEAM; member++) {
        phase_of(*state, 75, member, (struct made_up_activity){STATE_PREEMPTED, IN_SOLVE, 0},
                 working);
        phase_of(*state, 75, member, working, waiting);
    }
    expect_findings(*state, 1);
    assert_non_null(strstr(expect(*state, 0, "unexplained", "solve a.c:20", 300), "Other load"));
    assert_null(strstr(expect(*state, 0, "unexplained", "solve a.c:20", 300), "ompbpf"));
}

static void steal(struct made_up_run *run, unsigned member, unsigned percent)
{
    profile_thread(run->profile, member)->seen_cpus = profile_intern_string(run->profile, "0");
    profile_thread(run->profile, member)->running_ns = 100 * MS;
    profile_thread(run->profile, member)->stolen_ns = percent * MS;
}

static void steal_time_on_one_cpu_is_not_imbalance(void **state)
{
    all(*state, 600, working);
    phase_of(*state, 400, 2, working, waiting);
    steal(*state, 2, 40);
    expect_findings(*state, 1);
    assert_non_null(strstr(expect(*state, 0, "unexplained", "solve a.c:20", 400), "hypervisor"));
}

static void steal_time_that_moves_is_not_imbalance(void **state)
{
    all(*state, 600, working);
    for (unsigned member = 0; member < TEAM; member++) {
        phase_of(*state, 100, member, working, waiting);
        steal(*state, member, 15);
    }
    expect_findings(*state, 1);
    expect(*state, 0, "unexplained", "solve a.c:20", 300 + 105);
}

static void a_straggler_gains_what_steal_time_does_not_explain(void **state)
{
    all(*state, 600, working);
    phase_of(*state, 400, 2, working, waiting);
    steal(*state, 2, 10);
    expect_findings(*state, 1);
    expect(*state, 0, "imbalance", "solve a.c:20", 225);
}

/* The work is 2.8 s, and an even split would take 700 ms on four CPUs. */
static void a_quota_limits_the_gain(void **state)
{
    struct made_up_run *run = *state;

    all(run, 600, working);
    phase_of(run, 400, 2, working, waiting);
    profile_process(run->profile, 0)->quota.millicpus = 3500;
    expect_findings(run, 1);
    expect(run, 0, "imbalance", "solve a.c:20", 200);

    profile_process(run->profile, 0)->quota.millicpus = 2800;
    expect_findings(run, 0);
}

static void a_waiter_that_lost_its_cpu_is_not_overhead(void **state)
{
    all(*state, 700, working);
    phase_of(*state, 300, 1, (struct made_up_activity){STATE_BARRIER, IN_SOLVE, CONTEXT_RUNNABLE},
             waiting);
    expect_findings(*state, 1);
    expect(*state, 0, "unexplained", "solve a.c:20", 300);
}

static void runtime_and_common_waits_are_granularity(void **state)
{
    struct made_up_run *run = *state;

    all(run, 500, working);
    all(run, 200, waiting);
    phase_of(run, 300, 0, (struct made_up_activity){STATE_RUNTIME, IN_SOLVE, 0}, waiting);
    set_calls(run, 500000);
    expect_findings(run, 1);
    assert_non_null(strstr(expect(run, 0, "granularity", "solve a.c:20", 500), "2.00 us each"));
}

static void unevenness_is_granularity_where_overhead_exceeds_the_work(void **state)
{
    all(*state, 100, working);
    phase_of(*state, 200, 0, working, waiting);
    all(*state, 700, waiting);
    expect_findings(*state, 1);
    expect(*state, 0, "granularity", "solve a.c:20", 850);
}

static void gains_do_not_jump_as_overhead_grows(void **state)
{
    struct made_up_run *run = *state;
    double before_ns[CAUSE_COUNT] = {0};

    all(run, 300, working);
    phase_of(run, 200, 0, working, waiting);
    for (unsigned member = 0; member < TEAM; member++)
        phase_of(run, 50, member, working, waiting);
    for (int step = 0; step < 300; step++) {
        double now_ns[CAUSE_COUNT] = {0};

        all(run, 2, waiting);
        g_autoptr(Selection) selection = selection_new(run->profile, NULL, NULL);
        g_autoptr(Summary) summary = summary_new(selection);
        g_autoptr(Ledger) ledger = ledger_new(summary);
        for (guint i = 0; i < ledger->entries->len; i++)
            now_ns[ledger_entry(ledger, i)->key.cause] += ledger_entry(ledger, i)->lost_ns;
        for (int cause = 0; step && cause < CAUSE_COUNT; cause++)
            assert_true(ABS(now_ns[cause] - before_ns[cause]) <= 7 * MS);
        memcpy(before_ns, now_ns, sizeof(now_ns));
    }
    assert_in_range(before_ns[CAUSE_BARRIERS], 899 * MS, 901 * MS);
}

static void a_wait_at_the_barrier_behind_a_lock_belongs_to_the_lock(void **state)
{
    struct made_up_run *run = *state;

    profile_add_lock(
        run->profile,
        &(struct lock){.name = profile_intern_string(run->profile, "table"), .kind = LOCK_OMP});
    phase_of(run, 500, 0, (struct made_up_activity){STATE_LOCK, IN_SOLVE ";insert a.c:4", 0},
             working);
    phase_of(run, 500, 0, working, waiting);
    expect_findings(run, 1);
    expect(run, 0, "lock", "step a.c:30", 500);
}

static void small_losses_are_candidates(void **state)
{
    struct made_up_run *run = *state;

    serial(run, 40, STATE_WORK, "main a.c:5", 0);
    all(run, 940, working);
    phase_of(run, 20, 1, working, waiting);
    expect_findings(run, 0);
    assert_int_equal(run->findings->candidates->len, 2);
    assert_int_equal(finding_at(run->findings->candidates, 0)->cause, CAUSE_SERIAL);
    assert_int_equal(finding_at(run->findings->candidates, 1)->cause, CAUSE_IMBALANCE);
}

static void a_run_of_a_few_ticks_promises_no_more_than_it_took(void **state)
{
    struct made_up_run *run = *state;

    serial(run, 2, STATE_WORK, "main a.c:5", 0);
    all(run, 3, (struct made_up_activity){STATE_BARRIER, IN_SOLVE, CONTEXT_RUNNABLE});
    profile_process(run->profile, 0)->cpu_count = 2;
    expect_findings(run, 0);
}

static void a_team_of_one_is_serial(void **state)
{
    struct made_up_run *run = *state;
    const char *stack = "main a.c:8;{parallel}small a.c:90";

    all(run, 600, working);
    MADE_UP(run->profile, .stack = stack, .ms = 400, .team_size = 1);
    MADE_UP(run->profile, .stack = stack, .ms = 400, .team_size = 1, .measure = MEASURE_WALL);
    MADE_UP(run->profile, .stack = stack, .ms = 3 * 400, .team_size = TEAM,
            .measure = MEASURE_BLAME, .state = STATE_IDLE);
    run->profile->recording.wall_ns = 1000 * MS;
    expect_findings(run, 1);
    expect(run, 0, "serial", "small a.c:90", 300);
}

static void page_faults_are_not_serial_time_as_well(void **state)
{
    serial(*state, 200, STATE_WORK, "main a.c:5;fill a.c:70;{kernel}asm_exc_page_fault",
           CONTEXT_IN_KERNEL);
    serial(*state, 40, STATE_WORK, "main a.c:6;{system}free;{kernel}__do_sys_brk",
           CONTEXT_IN_KERNEL);
    all(*state, 760, working);
    expect_findings(*state, 1);
    expect(*state, 0, "kernel", "fill a.c:70", 240);
}

static void a_system_call_takes_its_wrapper_with_it(void **state)
{
    const char *in_write = IN_SOLVE ";dump a.c:80;{system}write";
    g_autofree char *in_kernel = g_strconcat(in_write, ";{kernel}ksys_write", NULL);

    all(*state, 700, working);
    all(*state, 250, (struct made_up_activity){STATE_WORK, in_kernel, CONTEXT_IN_KERNEL});
    all(*state, 50, (struct made_up_activity){STATE_WORK, in_write, 0});
    expect_findings(*state, 1);
    assert_non_null(strstr(expect(*state, 0, "kernel", "dump a.c:80", 300), "behalf of write"));
}

static void interrupts_are_not_the_programs_doing(void **state)
{
    serial(*state, 200, STATE_WORK, "main a.c:5;fill a.c:70;{kernel}asm_common_interrupt",
           CONTEXT_IN_KERNEL);
    all(*state, 800, working);
    expect_findings(*state, 1);
    expect(*state, 0, "serial", "fill a.c:70", 150);
}

static void a_sleeper_in_a_region_is_not_imbalance_as_well(void **state)
{
    all(*state, 700, working);
    phase_of(*state, 300, 3,
             (struct made_up_activity){STATE_BLOCKED, IN_SOLVE ";dump a.c:80;{system}fsync", 0},
             waiting);
    expect_findings(*state, 1);
    assert_non_null(strstr(expect(*state, 0, "blocked", "dump a.c:80", 300), "fsync"));
}

static void threads_bound_to_one_cpu_would_gain_the_others(void **state)
{
    take_turns_on_one_cpu(*state);
    expect_findings(*state, 1);
    assert_non_null(strstr(expect(*state, 0, "oversubscription", "solve a.c:20", 750), "bound"));
}

static void too_many_threads_gain_only_their_waiting(void **state)
{
    struct made_up_run *run = *state;

    take_turns_on_one_cpu(run);
    all(run, 300, (struct made_up_activity){STATE_BARRIER, IN_SOLVE, CONTEXT_RUNNABLE});
    profile_process(run->profile, 0)->host_cpu_count = 1;
    expect_findings(run, 1);
    assert_non_null(strstr(expect(run, 0, "oversubscription", "solve a.c:20", 300), "THREADS=1"));
}

static void a_wait_for_a_sleeper_is_not_oversubscription(void **state)
{
    struct made_up_run *run = *state;

    take_turns_on_one_cpu(run);
    phase_of(run, 2000, 0, sleeping, waiting);
    expect_findings(run, 2);
    expect(run, 0, "blocked", "solve a.c:20", 2000);
    expect(run, 1, "oversubscription", "solve a.c:20", 750);
}

static void fewer_threads_have_more_sleeping_to_do(void **state)
{
    struct made_up_run *run = *state;

    take_turns_on_one_cpu(run);
    all(run, 300, (struct made_up_activity){STATE_BARRIER, IN_SOLVE, CONTEXT_RUNNABLE});
    all(run, 40, sleeping);
    profile_process(run->profile, 0)->host_cpu_count = 1;
    expect_findings(run, 1);
    expect(run, 0, "oversubscription", "solve a.c:20", 300 - (TEAM - 1) * 40);
}

static void a_sleep_with_a_cut_stack_is_not_taken_for_the_programs(void **state)
{
    struct made_up_run *run = *state;

    take_turns_on_one_cpu(run);
    all(run, 300, (struct made_up_activity){STATE_BARRIER, IN_SOLVE, CONTEXT_RUNNABLE});
    all(run, 40,
        (struct made_up_activity){STATE_BLOCKED, IN_SOLVE ";[truncated];{system}futex", 0});
    profile_process(run->profile, 0)->host_cpu_count = 1;
    expect_findings(run, 1);
    expect(run, 0, "oversubscription", "solve a.c:20", 300 + 40);
}

static void a_crowd_gains_the_time_that_it_takes_to_wake(void **state)
{
    struct made_up_run *run = *state;

    take_turns_on_one_cpu(run);
    all(run, 300, (struct made_up_activity){STATE_BARRIER, IN_SOLVE, 0});
    profile_process(run->profile, 0)->host_cpu_count = 1;
    expect_findings(run, 1);
    expect(run, 0, "oversubscription", "solve a.c:20", 300);
}

static void threads_that_mostly_sleep_are_not_too_many(void **state)
{
    struct made_up_run *run = *state;

    take_turns_on_one_cpu(run);
    all(run, 2000, sleeping);
    profile_process(run->profile, 0)->host_cpu_count = 1;
    expect_findings(run, 1);
    expect(run, 0, "blocked", "solve a.c:20", 2000);
}

static void being_stopped_is_not_the_programs_doing(void **state)
{
    struct made_up_activity at_work = {STATE_BLOCKED, working.stack, CONTEXT_STOPPED};
    struct made_up_activity at_barrier = {STATE_BARRIER, IN_SOLVE, CONTEXT_STOPPED};

    all(*state, 1000, working);
    phase_of(*state, 500, 0, at_work, at_barrier);
    all(*state, 500, at_barrier);
    phase_of(*state, 1500, 0, at_work,
             (struct made_up_activity){STATE_IDLE, NULL, CONTEXT_STOPPED});
    serial(*state, 500, STATE_BLOCKED, "main a.c:5", CONTEXT_STOPPED);
    expect_findings(*state, 0);
}

static void a_launcher_changes_nothing(void **state)
{
    struct made_up_run *run = *state;
    struct made_up_activity awaiting = {STATE_BLOCKED, "main;{system}wait4", 0};

    serial(run, 400, STATE_WORK, "main a.c:5", 0);
    all(run, 600, working);
    made_up_phase(run->profile, made_up_process(run->profile, 50, 0), run->now_ms, 1000, &awaiting,
                  1);
    expect_findings(run, 1);
    expect(run, 0, "serial", "main a.c:5", 300);
}

static void ranks_gain_their_mean_wait_in_mpi(void **state)
{
    struct made_up_run *run = *state;

    serial(run, 100, STATE_MPI, "main a.c:2;{mpi}MPI_Init", 0);
    all(run, 900, working);
    run->now_ms = 0;
    run->first_thread = made_up_process(run->profile, 200, TEAM);
    serial(run, 100, STATE_MPI, "main a.c:2;{mpi}MPI_Init", 0);
    all(run, 400, working);
    serial(run, 500, STATE_MPI, "main a.c:7;{mpi}MPI_Allreduce;{kernel}yield", CONTEXT_IN_KERNEL);
    profile_process(run->profile, 0)->rank = 0;
    profile_process(run->profile, 1)->rank = 1;
    expect_findings(run, 1);
    assert_non_null(strstr(expect(run, 0, "mpi", "step a.c:30", 250),
                           "in MPI_Allreduce for step (called from solve) on rank 0"));
}

static void waiting_for_a_rank_that_has_crashed_is_no_communication(void **state)
{
    struct made_up_run *run = *state;

    all(run, 500, working);
    run->now_ms = 0;
    run->first_thread = made_up_process(run->profile, 200, TEAM);
    all(run, 500, working);
    serial(run, 500, STATE_MPI, "main a.c:7;{mpi}MPI_Allreduce", 0);
    profile_process(run->profile, 0)->rank = 0;
    profile_process(run->profile, 0)->ending = (struct ending){ENDING_SIGNAL, SIGSEGV};
    profile_process(run->profile, 1)->rank = 1;
    expect_findings(run, 1);
    assert_non_null(
        strstr(expect(run, 0, "mpi", "main a.c:7", 250), "Rank 0 failed 500 ms before"));
}

static void a_constructor_of_an_mpi_library_is_no_wait_for_ranks(void **state)
{
    struct made_up_run *run = *state;

    serial(run, 500, STATE_WORK, "{system}_dl_init;{mpi}ucs_init", 0);
    all(run, 500, working);
    profile_process(run->profile, 0)->rank = 0;
    expect_findings(run, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(a_healthy_run_has_none),
        RUN_TEST(serial_code_gains_all_but_one_threads_share),
        RUN_TEST(the_error_is_two_sigma_of_the_ticks),
        RUN_TEST(serial_code_counts_before_the_workers_exist),
        RUN_TEST(small_serial_parts_move_up_to_their_caller),
        RUN_TEST(a_place_skips_system_headers),
        RUN_TEST(a_straggler_is_imbalance),
        RUN_TEST(a_straggler_that_moves_is_imbalance_too),
        RUN_TEST(small_uneven_regions_share_a_finding),
        RUN_TEST(a_neighbours_load_is_not_imbalance),
        RUN_TEST(steal_time_on_one_cpu_is_not_imbalance),
        RUN_TEST(steal_time_that_moves_is_not_imbalance),
        RUN_TEST(a_straggler_gains_what_steal_time_does_not_explain),
        RUN_TEST(a_quota_limits_the_gain),
        RUN_TEST(a_waiter_that_lost_its_cpu_is_not_overhead),
        RUN_TEST(runtime_and_common_waits_are_granularity),
        RUN_TEST(unevenness_is_granularity_where_overhead_exceeds_the_work),
        RUN_TEST(gains_do_not_jump_as_overhead_grows),
        RUN_TEST(a_wait_at_the_barrier_behind_a_lock_belongs_to_the_lock),
        RUN_TEST(small_losses_are_candidates),
        RUN_TEST(a_run_of_a_few_ticks_promises_no_more_than_it_took),
        RUN_TEST(a_team_of_one_is_serial),
        RUN_TEST(page_faults_are_not_serial_time_as_well),
        RUN_TEST(a_system_call_takes_its_wrapper_with_it),
        RUN_TEST(interrupts_are_not_the_programs_doing),
        RUN_TEST(a_sleeper_in_a_region_is_not_imbalance_as_well),
        RUN_TEST(threads_bound_to_one_cpu_would_gain_the_others),
        RUN_TEST(too_many_threads_gain_only_their_waiting),
        RUN_TEST(a_wait_for_a_sleeper_is_not_oversubscription),
        RUN_TEST(fewer_threads_have_more_sleeping_to_do),
        RUN_TEST(a_sleep_with_a_cut_stack_is_not_taken_for_the_programs),
        RUN_TEST(a_crowd_gains_the_time_that_it_takes_to_wake),
        RUN_TEST(threads_that_mostly_sleep_are_not_too_many),
        RUN_TEST(being_stopped_is_not_the_programs_doing),
        RUN_TEST(a_launcher_changes_nothing),
        RUN_TEST(ranks_gain_their_mean_wait_in_mpi),
        RUN_TEST(waiting_for_a_rank_that_has_crashed_is_no_communication),
        RUN_TEST(a_constructor_of_an_mpi_library_is_no_wait_for_ranks),
    };

    return cmocka_run_group_tests_name("findings", tests, NULL, NULL);
}
