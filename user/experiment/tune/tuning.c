#include "experiment/tune/tuning.h"

#include <glib/gstdio.h>

#include "base/error.h"
#include "base/rights.h"
#include "experiment/tune/trials.h"
#include "experiment/variables.h"

/* Moving code or data in memory changes a program's speed by as much, so less is no gain. */
#define LEAST_GAIN 0.03
/* With six runs on each side, the interval survives one that was disturbed. */
#define CONFIRMING_ROUNDS 6
#define ABOUT_AS_MUCH 0.75
#define MOST_COMBINATIONS 2
#define USUAL_TRIALS 5
/* A trial is ended once it has taken this many times as long as the recording, with its start. */
#define MOST_SLOWDOWN 3

struct tuner {
    struct runner *runner;
    struct tuning *tuning;
    unsigned rounds;
    guint advised; /* trials, after the first */
    double expected_ns;
    double most_ns;
};

static struct trial *trial_new(char **settings)
{
    struct trial *trial = g_new0(struct trial, 1);

    trial->settings = g_strdupv(settings);
    trial->timings = g_array_new(FALSE, FALSE, sizeof(double));
    return trial;
}

static void trial_free(void *data)
{
    struct trial *trial = data;

    g_strfreev(trial->settings);
    g_array_unref(trial->timings);
    g_free(trial->failure);
    g_free(trial);
}

void tuning_free(struct tuning *tuning)
{
    if (!tuning)
        return;
    g_ptr_array_unref(tuning->trials);
    g_clear_pointer(&tuning->unchanged, trial_free);
    g_clear_pointer(&tuning->chosen, trial_free);
    g_ptr_array_unref(tuning->notes);
    g_free(tuning);
}

static void remove_folder(const char *folder)
{
    identity_enter(identity_of_invoker());
    g_autoptr(GDir) files = g_dir_open(folder, 0, NULL);
    for (const char *name; files && (name = g_dir_read_name(files));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);

        g_unlink(path);
    }
    g_rmdir(folder);
    identity_leave();
}

static struct profile *record_once(struct tuner *tuner, GError **error)
{
    identity_enter(identity_of_invoker());
    g_autofree char *folder = g_dir_make_tmp("ompbpf-tune-XXXXXX", error);
    identity_leave();
    if (!folder)
        return NULL;

    g_autofree char *path = g_build_filename(folder, "tune.data", NULL);
    struct run_result result = runner_run(tuner->runner, &(struct run_order){.profile = path});
    struct profile *profile =
        result.outcome == RUN_SUCCEEDED ? read_recorded_run(path, error) : NULL;
    remove_folder(folder);
    if (result.outcome == RUN_FAILED)
        fail(error, "the command %s, so there is nothing to tune", result.failure);
    else if (result.outcome != RUN_SUCCEEDED)
        fail(error, "the first run did not finish\n%s", runner_stop_reason(tuner->runner));
    tuner->most_ns = MOST_SLOWDOWN * result.wall_ns;
    return profile;
}

static bool choose_trials(struct tuner *tuner, GError **error)
{
    g_autoptr(Profile) profile = record_once(tuner, error);
    g_autoptr(Selection) selection = profile ? selection_new(profile, NULL, error) : NULL;

    if (!selection)
        return false;

    g_autoptr(Summary) summary = summary_new(selection);
    g_autoptr(GPtrArray) settings = trials_for(summary, &tuner->advised);
    if (!summary->openmp)
        g_ptr_array_add(
            tuner->tuning->notes,
            g_strdup("No OpenMP region was seen, so OpenMP's settings were not tried."));
    g_ptr_array_add(tuner->tuning->trials, trial_new((char *[]){NULL}));
    for (guint i = 0; i < settings->len; i++)
        g_ptr_array_add(tuner->tuning->trials, trial_new(settings->pdata[i]));
    tuner->expected_ns = (double)profile->recording.wall_ns;
    return true;
}

static void time_once(struct tuner *tuner, struct trial *trial)
{
    if (trial->failure || trial->was_too_slow)
        return;

    struct run_order order = {trial->settings, NULL, tuner->expected_ns,
                              *trial->settings ? tuner->most_ns : 0};
    struct run_result result = runner_run(tuner->runner, &order);
    if (result.outcome == RUN_SUCCEEDED)
        g_array_append_val(trial->timings, result.wall_ns);
    trial->was_too_slow = result.outcome == RUN_TOO_SLOW;
    if (result.outcome != RUN_FAILED)
        return;
    if (*trial->settings)
        trial->failure = g_strdup(result.failure);
    else
        g_ptr_array_add(
            tuner->tuning->notes,
            g_strdup_printf("A run with nothing changed %s, and was set aside.", result.failure));
}

/* In a new order each time, so that a machine that changes its speed favours none. */
static void time_round(struct tuner *tuner, struct trial *const *trials, unsigned count)
{
    g_autofree unsigned *order = g_new(unsigned, count);

    shuffle(order, count);
    for (unsigned i = 0; i < count; i++)
        time_once(tuner, trials[order[i]]);
}

/* Whether the budget still has room to confirm a gain after this many more runs. */
static bool can_spare(const struct tuner *tuner, unsigned runs)
{
    return runner_time_left_ns(tuner->runner) > (runs + 2 * CONFIRMING_ROUNDS) * tuner->expected_ns;
}

static bool is_faster(const struct trial *trial, const struct trial *other)
{
    return trial_has_time(trial) && trial_has_time(other) &&
           timings_median(trial->timings) < (1 - LEAST_GAIN) * timings_median(other->timings);
}

static int fastest_first(const void *left, const void *right)
{
    double a = timings_median((*(struct trial *const *)left)->timings);
    double b = timings_median((*(struct trial *const *)right)->timings);

    return (a > b) - (a < b);
}

static struct trial *combine(const struct trial *one, const struct trial *other)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();

    g_strv_builder_addv(words, (const char **)one->settings);
    g_strv_builder_addv(words, (const char **)other->settings);

    g_auto(GStrv) settings = g_strv_builder_end(words);
    return trial_new(settings);
}

/* Of winners that gain about as much, the one with a known reason is less likely to be luck. */
static void put_advised_first(const struct tuner *tuner, GPtrArray *winners)
{
    for (guint i = 1, index; i <= tuner->advised; i++) {
        struct trial *trial = tuning_trial(tuner->tuning, i);

        if (!g_ptr_array_find(winners, trial, &index))
            continue;

        double baseline_ns = timings_median(tuning_trial(tuner->tuning, 0)->timings);
        double best_ns = timings_median(((struct trial *)winners->pdata[0])->timings);
        if (baseline_ns - timings_median(trial->timings) >=
            ABOUT_AS_MUCH * (baseline_ns - best_ns)) {
            g_ptr_array_insert(winners, 0, g_ptr_array_remove_index(winners, index));
            return;
        }
    }
}

/* Two winners can cure the same fault, so one joins the best only if they are faster together. */
static const struct trial *choose_settings(struct tuner *tuner)
{
    g_autoptr(GPtrArray) winners = g_ptr_array_new();
    unsigned combinations = 0;

    for (guint i = 1; i < tuner->tuning->trials->len; i++) {
        if (is_faster(tuning_trial(tuner->tuning, i), tuning_trial(tuner->tuning, 0)))
            g_ptr_array_add(winners, tuning_trial(tuner->tuning, i));
    }
    g_ptr_array_sort(winners, fastest_first);
    put_advised_first(tuner, winners);

    const struct trial *best = winners->len ? winners->pdata[0] : NULL;
    for (guint i = 1; i < winners->len && combinations < MOST_COMBINATIONS &&
                      can_spare(tuner, tuner->rounds) && !runner_stop_reason(tuner->runner);
         i++) {
        if (settings_overlap(best->settings, ((struct trial *)winners->pdata[i])->settings))
            continue;

        struct trial *together = combine(best, winners->pdata[i]);
        g_ptr_array_add(tuner->tuning->trials, together);
        combinations++;
        for (unsigned round = 0; round < tuner->rounds; round++)
            time_once(tuner, together);
        best = is_faster(together, best) ? together : best;
    }
    return best;
}

static unsigned runs_for(unsigned trials, unsigned rounds)
{
    return (trials + MOST_COMBINATIONS) * rounds + 2 * MAX(CONFIRMING_ROUNDS, rounds);
}

static void time_trials(struct tuner *tuner)
{
    struct tuning *tuning = tuner->tuning;
    unsigned count = tuning->trials->len;

    runner_announce(tuner->runner, count > 1 ? runs_for(count, tuner->rounds) : tuner->rounds,
                    tuner->expected_ns);
    for (unsigned round = 0; round < tuner->rounds; round++) {
        if (round && !can_spare(tuner, count)) {
            g_ptr_array_add(tuning->notes,
                            g_strdup_printf("The budget left time for %u of %u rounds, so a small "
                                            "gain may have been missed.",
                                            round, tuner->rounds));
            break;
        }
        time_round(tuner, (struct trial **)tuning->trials->pdata, count);
    }

    const struct trial *best = choose_settings(tuner);
    if (!best)
        return;
    tuning->unchanged = trial_new(tuning_trial(tuning, 0)->settings);
    tuning->chosen = trial_new(best->settings);
    for (unsigned round = 0; round < MAX(CONFIRMING_ROUNDS, tuner->rounds) &&
                             !tuning->chosen->failure && !tuning->chosen->was_too_slow;
         round++)
        time_round(tuner, (struct trial *[]){tuning->unchanged, tuning->chosen}, 2);
}

struct tuning *tuning_run(struct runner *runner, char **command, unsigned rounds, GError **error)
{
    g_autoptr(Tuning) tuning = g_new(struct tuning, 1);
    struct tuner tuner = {.runner = runner, .tuning = tuning, .rounds = rounds};

    *tuning = (struct tuning){.command = command,
                              .trials = g_ptr_array_new_with_free_func(trial_free),
                              .notes = g_ptr_array_new_with_free_func(g_free)};
    runner_announce(runner, 1 + runs_for(USUAL_TRIALS + 1, rounds), 0);
    if (!choose_trials(&tuner, error))
        return NULL;
    time_trials(&tuner);
    tuning->was_cut_short = runner_stop_reason(runner);
    if (tuning->was_cut_short)
        g_ptr_array_add(tuning->notes, g_strdup(runner_stop_reason(runner)));
    return g_steal_pointer(&tuning);
}

bool tuning_has_gain(const struct tuning *tuning)
{
    if (!trial_has_time(tuning->chosen) || !trial_has_time(tuning->unchanged))
        return false;

    struct difference gain = timings_gain(tuning->unchanged->timings, tuning->chosen->timings);
    return gain.low_ns > 0 && gain.ns >= LEAST_GAIN * timings_median(tuning->unchanged->timings);
}
