#include "experiment/scale/scale_runs.h"

#include <errno.h>

#include "base/error.h"
#include "base/rights.h"
#include "experiment/scale/measured_run.h"
#include "experiment/variables.h"
#include "store/store.h"

struct scale_recorder {
    struct runner *runner;
    const struct scale_plan *plan;
    GPtrArray *runs;
    GPtrArray *notes;
    double *last_ns;     /* by count; 0 before its first run, and -1 if the program ignored it */
    unsigned usual_team; /* in the runs that ignored their count */
};

bool scale_make_folder(const char *folder, GError **error)
{
    identity_enter(identity_of_invoker());
    int number = g_mkdir_with_parents(folder, 0777) ? errno : 0;
    identity_leave();
    return !number || fail(error, "cannot create the folder %s: %s", folder, g_strerror(number));
}

static GPtrArray *new_runs(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)measured_run_free);
}

/* In a name for the recorder, % is special. */
static char *pattern_for(const char *path)
{
    GString *pattern = g_string_new(path);

    g_string_replace(pattern, "%", "%%", 0);
    return g_string_free(pattern, FALSE);
}

static void keep_run(struct scale_recorder *recorder, unsigned index, const char *path)
{
    unsigned threads = g_array_index(recorder->plan->counts, unsigned, index);
    g_autoptr(GError) error = NULL;
    struct measured_run *run = measured_run_read(path, &error);

    if (!run) {
        g_ptr_array_add(recorder->notes,
                        g_strdup_printf("A run was set aside: %s.", error->message));
        return;
    }
    if (run->threads == threads) {
        g_ptr_array_add(recorder->runs, run);
        return;
    }
    g_ptr_array_add(
        recorder->notes,
        g_strdup_printf("Asked for %u thread%s, the program ran %u, so that run was set aside.",
                        threads, threads == 1 ? "" : "s", run->threads));
    recorder->last_ns[index] = -1;
    recorder->usual_team = run->threads;
    measured_run_free(run);
}

static void record_once(struct scale_recorder *recorder, unsigned index, unsigned round)
{
    unsigned threads = g_array_index(recorder->plan->counts, unsigned, index);
    g_autofree char *setting = g_strdup_printf("OMP_NUM_THREADS=%u", threads);
    g_autofree char *path =
        g_strdup_printf("%s/threads-%u.round-%u.data", recorder->plan->folder, threads, round + 1);
    g_autofree char *pattern = pattern_for(path);

    if (recorder->last_ns[index] < 0)
        return;

    struct run_result result =
        runner_run(recorder->runner, &(struct run_order){(char *[]){setting, NULL}, pattern,
                                                         recorder->last_ns[index], 0});
    recorder->last_ns[index] = result.wall_ns;
    if (result.outcome == RUN_SUCCEEDED)
        keep_run(recorder, index, path);
    else if (result.outcome == RUN_FAILED)
        g_ptr_array_add(
            recorder->notes,
            g_strdup_printf("The run with %u thread%s in round %u %s, and was set aside.", threads,
                            threads == 1 ? "" : "s", round + 1, result.failure));
}

/* From the first run, which is the largest team's, as if the program scaled perfectly. */
static void announce_rest(struct scale_recorder *recorder)
{
    const GArray *counts = recorder->plan->counts;
    unsigned runs = counts->len * recorder->plan->rounds;
    const struct measured_run *first = recorder->runs->len ? recorder->runs->pdata[0] : NULL;
    double first_ns = recorder->last_ns[counts->len - 1];
    double round_ns = 0;

    for (guint i = 0; first && i < counts->len; i++)
        round_ns += first_ns + first->work_ns * (1.0 / g_array_index(counts, unsigned, i) -
                                                 1.0 / first->threads);
    if (first)
        runner_announce(recorder->runner, runs - 1,
                        (round_ns * recorder->plan->rounds - first_ns) / (runs - 1));
}

static bool has_two_teams(const GPtrArray *runs)
{
    for (guint i = 1; i < runs->len; i++) {
        if (((struct measured_run *)runs->pdata[i])->threads !=
            ((struct measured_run *)runs->pdata[0])->threads)
            return true;
    }
    return false;
}

GPtrArray *scale_record(struct runner *runner, const struct scale_plan *plan, GPtrArray *notes,
                        GError **error)
{
    unsigned count = plan->counts->len;
    g_autoptr(GPtrArray) runs = new_runs();
    g_autofree double *last_ns = g_new0(double, count);
    g_autofree unsigned *order = g_new(unsigned, count);
    struct scale_recorder recorder = {runner, plan, runs, notes, last_ns, 0};

    runner_announce(runner, count * plan->rounds, 0);
    for (unsigned round = 0; round < plan->rounds; round++) {
        shuffle(order, count);
        /* The first round has the quickest runs first, in case it is cut short. */
        for (unsigned i = 0; i < count; i++) {
            record_once(&recorder, round ? order[i] : count - 1 - i, round);
            if (!round && !i)
                announce_rest(&recorder);
        }
        if (recorder.usual_team && !has_two_teams(runs)) {
            fail(error,
                 "the program ignores OMP_NUM_THREADS: it ran %u thread%s whatever that said\n%s",
                 recorder.usual_team, recorder.usual_team == 1 ? "" : "s",
                 recorder.usual_team == 1
                     ? "check that it was compiled with -fopenmp; if an argument sets its threads, "
                       "write " THREADS_PLACEHOLDER " there"
                     : "if an argument sets its threads, write " THREADS_PLACEHOLDER " there");
            return NULL;
        }
    }
    if (runner_stop_reason(runner))
        g_ptr_array_add(notes, g_strdup(runner_stop_reason(runner)));
    return g_steal_pointer(&runs);
}

static char *command_without_threads(const struct measured_run *run)
{
    g_autofree char *pattern = g_strdup_printf("(?<!\\d)%u(?!\\d)", run->threads);
    g_auto(GStrv) pieces = g_regex_split_simple(pattern, run->command, G_REGEX_RAW, 0);

    return g_strjoinv("", pieces);
}

static char *program_of(const struct measured_run *run)
{
    g_autofree char *first_word = g_strndup(run->command, strcspn(run->command, " "));

    return g_path_get_basename(first_word);
}

/* A folder can hold runs of an earlier experiment. */
static bool check_commands(const GPtrArray *runs, GPtrArray *notes, GError **error)
{
    const struct measured_run *odd = NULL;

    for (guint i = 1; i < runs->len; i++) {
        const struct measured_run *first = runs->pdata[0], *run = runs->pdata[i];
        g_autofree char *first_program = program_of(first), *program = program_of(run);
        g_autofree char *first_rest = command_without_threads(first);
        g_autofree char *rest = command_without_threads(run);

        if (g_str_equal(first->command, run->command) || g_str_equal(first_rest, rest))
            continue;
        if (!g_str_equal(first_program, program))
            return fail(error, "%s and %s are runs of different programs, %s and %s", first->path,
                        run->path, first_program, program);
        odd = run;
    }
    if (odd)
        g_ptr_array_add(notes, g_strdup_printf("%s ran another command, so its work may differ: %s",
                                               odd->path, odd->command));
    return true;
}

GPtrArray *scale_read(char **paths, GPtrArray *notes, GError **error)
{
    g_autoptr(GPtrArray) runs = new_runs();

    for (; *paths; paths++) {
        g_autoptr(GError) fault = NULL;
        g_autoptr(Profile) head = profile_read_head(*paths, &fault);

        if (!head && !g_file_test(*paths, G_FILE_TEST_IS_DIR)) {
            fail(error, "%s\nto run a command, put -- before it", fault->message);
            return NULL;
        }

        g_clear_error(&fault);

        struct measured_run *run = measured_run_read(*paths, &fault);
        if (run)
            g_ptr_array_add(runs, run);
        else
            g_ptr_array_add(notes, g_strdup_printf("A run was set aside: %s.", fault->message));
    }
    return check_commands(runs, notes, error) ? g_steal_pointer(&runs) : NULL;
}
