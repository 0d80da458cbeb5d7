/*
 * The model against a simulated team, which plays out a program step by step: its schedule, its
 * queue at a critical section and its barriers. The simulation knows nothing of the model.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "findings/findings.h"
#include "findings/model.h"
#include "profile/locks.h"
#include "tests/unit/support/made_up.h"

#define MOST_THREADS 256
#define ITERATIONS 4096
#define STEP_NS 10000
#define REGION "main a.c:9;{parallel}solve a.c:20"
#define SECTION "[deduced];update a.c:40"

/* Times are steps. */
struct program {
    unsigned serial;
    unsigned iteration;
    unsigned slope; /* the last iteration takes this much more than the first */
    unsigned held;  /* in the critical section, at the end of each iteration */
    unsigned barrier;
    bool is_dynamic;
};

enum doing {
    COMPUTES,
    HOLDS,
    QUEUES,
    IS_DONE,
    DOINGS,
};

struct member {
    enum doing doing;
    unsigned left;
    unsigned next; /* iteration, under a static schedule */
    unsigned end;
    uint64_t ns[DOINGS];
    uint64_t barrier_blame_ns[DOINGS]; /* by what it did itself meanwhile */
    uint64_t lock_blame_ns;
};

struct simulated_team {
    struct program program;
    unsigned size;
    unsigned next; /* iteration, under a dynamic schedule */
    unsigned counts[DOINGS];
    uint64_t steps;
    struct member members[MOST_THREADS];
};

static void become(struct simulated_team *team, struct member *member, enum doing doing,
                   unsigned steps)
{
    team->counts[member->doing]--;
    team->counts[doing]++;
    member->doing = doing;
    member->left = steps;
}

static void take_iteration(struct simulated_team *team, struct member *member)
{
    const struct program *program = &team->program;
    unsigned iteration = program->is_dynamic ? team->next++ : member->next++;

    if (iteration < (program->is_dynamic ? ITERATIONS : member->end))
        become(team, member, COMPUTES,
               program->iteration + program->slope * iteration / ITERATIONS);
    else
        become(team, member, IS_DONE, 0);
}

/* The lock goes to the waiters in turn, starting after its last holder. */
static void advance(struct simulated_team *team, unsigned *last_holder)
{
    for (struct member *member = team->members; member < team->members + team->size; member++) {
        if (member->doing == COMPUTES && !member->left && team->program.held)
            become(team, member, QUEUES, 0);
        else if (member->doing <= HOLDS && !member->left)
            take_iteration(team, member);
    }
    while (team->counts[QUEUES] && !team->counts[HOLDS]) {
        *last_holder = (*last_holder + 1) % team->size;
        if (team->members[*last_holder].doing == QUEUES)
            become(team, &team->members[*last_holder], HOLDS, team->program.held);
    }
}

static void take_step(struct simulated_team *team)
{
    uint64_t blame_ns =
        team->counts[IS_DONE] * STEP_NS / (team->counts[COMPUTES] + team->counts[HOLDS]);

    team->steps++;
    for (struct member *member = team->members; member < team->members + team->size; member++) {
        member->ns[member->doing] += STEP_NS;
        if (member->doing > HOLDS)
            continue;
        member->left--;
        member->barrier_blame_ns[member->doing] += blame_ns;
        member->lock_blame_ns += member->doing == HOLDS ? team->counts[QUEUES] * STEP_NS : 0;
    }
}

static struct simulated_team *simulate(struct program program, unsigned size)
{
    struct simulated_team *team = g_new(struct simulated_team, 1);
    unsigned last_holder = 0;

    *team = (struct simulated_team){.program = program, .size = size, .counts[COMPUTES] = size};
    for (unsigned i = 0; i < size; i++) {
        team->members[i].next = i * ITERATIONS / size;
        team->members[i].end = (i + 1) * ITERATIONS / size;
        take_iteration(team, &team->members[i]);
    }
    for (; team->counts[IS_DONE] < size; advance(team, &last_holder))
        take_step(team);
    return team;
}

static double simulated_wall_ns(struct program program, unsigned size)
{
    g_autofree struct simulated_team *team = simulate(program, size);

    return (double)(team->steps + program.serial + program.barrier) * STEP_NS;
}

#define ADD(profile, ns, ...) add(profile, ns, &(struct made_up_charge){__VA_ARGS__})

static void add(struct profile *profile, uint64_t ns, const struct made_up_charge *charge)
{
    if (ns)
        profile_add(profile, charge->thread, made_up_context(profile, charge), ns);
}

static void record_member(struct profile *profile, const struct simulated_team *team,
                          uint32_t thread)
{
    const struct member *member = &team->members[thread];
    const char *loop =
        team->program.is_dynamic ? REGION ";{dynamic}solve a.c:22" : REGION ";{static}solve a.c:22";
    g_autofree char *inside = g_strconcat(loop, ";update a.c:41", NULL);
    uint64_t barrier_ns = (uint64_t)team->program.barrier * STEP_NS;
    uint32_t size = team->size;

    ADD(profile, (uint64_t)team->program.serial * STEP_NS, thread, thread ? "" : "main a.c:5",
        .state = thread ? STATE_IDLE : STATE_WORK, .team_size = size);
    ADD(profile, member->ns[COMPUTES], thread, loop, .team_size = size);
    ADD(profile, member->ns[HOLDS], thread, inside, .team_size = size, .lock_site = SECTION);
    ADD(profile, member->ns[QUEUES], thread, inside, .state = STATE_LOCK, .team_size = size,
        .lock = 1);
    ADD(profile, member->ns[IS_DONE], thread, loop, .state = STATE_BARRIER, .team_size = size);
    ADD(profile, barrier_ns, thread, loop, .state = STATE_RUNTIME, .team_size = size);
    ADD(profile, member->lock_blame_ns, thread, inside, .measure = MEASURE_BLAME,
        .state = STATE_LOCK, .team_size = size, .lock = 1, .lock_site = SECTION);
    for (int doing = COMPUTES; doing <= HOLDS; doing++)
        ADD(profile, member->barrier_blame_ns[doing], thread, doing == HOLDS ? inside : loop,
            .measure = MEASURE_BLAME, .state = STATE_BARRIER, .team_size = size);
}

static struct profile *record(struct program program, unsigned size)
{
    g_autofree struct simulated_team *team = simulate(program, size);
    struct profile *profile = made_up_profile(0);

    made_up_process(profile, 100, size);
    profile_process(profile, 0)->cpu_count = profile_process(profile, 0)->host_cpu_count =
        MOST_THREADS;
    profile_add_lock(profile, &(struct lock){.name = profile_intern_string(profile, "critical")});
    profile->recording.frequency_hz = NS_PER_SECOND / STEP_NS;
    profile->recording.wall_ns = (team->steps + program.serial + program.barrier) * STEP_NS;
    ADD(profile, (uint64_t)program.serial * STEP_NS, .stack = "main a.c:5", .measure = MEASURE_WALL,
        .team_size = size);
    ADD(profile, (team->steps + program.barrier) * STEP_NS, .stack = REGION,
        .measure = MEASURE_WALL, .team_size = size);
    for (uint32_t thread = 0; thread < size; thread++)
        record_member(profile, team, thread);
    return profile;
}

struct prediction {
    const char *kind; /* of the top finding, or "" */
    double gain_ns;
    double best_wall_ns;
};

static struct prediction predict(struct program program, unsigned recorded, unsigned threads)
{
    g_autoptr(Profile) profile = record(program, recorded);
    g_autoptr(Selection) selection = selection_new(profile, NULL, NULL);
    g_autoptr(Summary) summary = summary_new(selection);
    g_autoptr(Findings) findings = findings_new(summary, threads);
    const struct finding *top = findings->list->len ? finding_at(findings->list, 0) : NULL;

    return (struct prediction){top ? cause_kind(top->cause) : "", top ? (double)top->gain_ns : 0,
                               model_predict_ns(findings->ledger, NULL, threads)};
}

static void assert_between(double value, double low, double high)
{
    if (value < low || value > high)
        fail_msg("%.0f is not between %.0f and %.0f", value, low, high);
}

/* From a recording of the team itself, of two threads, and of one if the fault shows there. */
static void check(const char *kind, struct program faulty, struct program fixed, unsigned fewest,
                  double loosest)
{
    static const unsigned sizes[] = {2, 3, 4, 8, 16, 32, 64, 128, 256};

    for (const unsigned *size = sizes; size < sizes + G_N_ELEMENTS(sizes); size++) {
        double wall_ns = simulated_wall_ns(faulty, *size);
        double gain_ns = wall_ns - simulated_wall_ns(fixed, *size);
        struct prediction seen = predict(faulty, *size, *size);

        assert_string_equal(seen.kind, kind);
        assert_between(seen.gain_ns, 0.9 * gain_ns, 1.1 * gain_ns);
        for (unsigned recorded = fewest; recorded <= 2; recorded++) {
            struct prediction projected = predict(faulty, recorded, *size);

            assert_string_equal(projected.kind, kind);
            assert_between(projected.best_wall_ns, loosest * wall_ns, 1.001 * wall_ns);
            assert_between(projected.gain_ns, gain_ns - (1 - loosest) * wall_ns, 1.1 * gain_ns);
        }
    }
}

static void serial_code(G_GNUC_UNUSED void **state)
{
    check("serial", (struct program){.serial = 2 * ITERATIONS, .iteration = 8},
          (struct program){.iteration = 10}, 1, 0.98);
}

static void a_critical_section_gets_its_true_cap(G_GNUC_UNUSED void **state)
{
    check("lock", (struct program){.iteration = 3, .held = 7}, (struct program){.iteration = 10}, 1,
          0.98);
}

static void overhead(G_GNUC_UNUSED void **state)
{
    check("granularity", (struct program){.iteration = 10, .barrier = 5000},
          (struct program){.iteration = 10}, 1, 0.98);
}

/* Two threads show only the sums of the halves, so the best case for many is up to a quarter low.
 */
static void a_triangular_loop(G_GNUC_UNUSED void **state)
{
    check("imbalance", (struct program){.iteration = 1, .slope = 40},
          (struct program){.iteration = 1, .slope = 40, .is_dynamic = true}, 2, 0.74);
}

static void a_section_that_no_thread_waits_for_limits_a_larger_team(G_GNUC_UNUSED void **state)
{
    struct program program = {.iteration = 19, .held = 1};

    assert_string_equal(predict(program, 2, 2).kind, "");
    assert_string_equal(predict(program, 2, 16).kind, "");
    assert_string_equal(predict(program, 2, 64).kind, "lock");
    assert_between(predict(program, 2, 64).best_wall_ns, 0.98 * simulated_wall_ns(program, 64),
                   simulated_wall_ns(program, 64));
}

static void the_top_finding_changes_with_the_team(G_GNUC_UNUSED void **state)
{
    struct program program = {.serial = 4000, .iteration = 1, .slope = 40};

    for (unsigned size = 2; size <= 128; size *= 64)
        assert_string_equal(predict(program, 2, size).kind, predict(program, size, size).kind);
    assert_string_equal(predict(program, 2, 2).kind, "imbalance");
    assert_string_equal(predict(program, 2, 128).kind, "serial");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(serial_code),
        cmocka_unit_test(a_critical_section_gets_its_true_cap),
        cmocka_unit_test(overhead),
        cmocka_unit_test(a_triangular_loop),
        cmocka_unit_test(a_section_that_no_thread_waits_for_limits_a_larger_team),
        cmocka_unit_test(the_top_finding_changes_with_the_team),
    };

    return cmocka_run_group_tests_name("model", tests, NULL, NULL);
}
