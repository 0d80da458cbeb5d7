#include "experiment/scale/scaling.h"

#include <math.h>

#include "base/error.h"
#include "experiment/scale/inflation.h"
#include "experiment/timings.h"
#include "findings/model.h"

/* More threads are better only if they gain more than this. */
#define LEAST_GAIN 0.03
/* With fewer, the sampling error is over half of a time. */
#define FEWEST_TICKS 16

static int by_team_and_time(const void *left, const void *right)
{
    const struct measured_run *a = *(void *const *)left, *b = *(void *const *)right;

    return largest_first(b->threads, a->threads)
               ?: largest_first((uint64_t)b->wall_ns, (uint64_t)a->wall_ns);
}

static void clear_team(void *data)
{
    struct scaled_team *team = data;

    g_ptr_array_unref(team->runs);
    g_array_unref(team->causes);
}

static GArray *group_by_team(const GPtrArray *runs)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    GArray *teams = g_array_new(FALSE, FALSE, sizeof(struct scaled_team));

    g_array_set_clear_func(teams, clear_team);
    g_ptr_array_extend(sorted, (GPtrArray *)runs, NULL, NULL);
    g_ptr_array_sort(sorted, by_team_and_time);
    for (guint i = 0; i < sorted->len;) {
        struct scaled_team team = {.threads = ((struct measured_run *)sorted->pdata[i])->threads,
                                   .runs = g_ptr_array_new(),
                                   .causes = g_array_new(FALSE, FALSE, sizeof(struct loss))};
        g_autoptr(GArray) timings = g_array_new(FALSE, FALSE, sizeof(double));

        for (;
             i < sorted->len && ((struct measured_run *)sorted->pdata[i])->threads == team.threads;
             i++) {
            g_ptr_array_add(team.runs, sorted->pdata[i]);
            g_array_append_val(timings, ((struct measured_run *)sorted->pdata[i])->wall_ns);
        }
        team.typical = team.runs->pdata[(team.runs->len - 1) / 2];
        team.error_ns = timings_error(timings);
        g_array_append_val(teams, team);
    }
    return teams;
}

static void add_cause(GArray *causes, const char *kind, double ns)
{
    for (guint i = 0; i < causes->len; i++) {
        if (g_str_equal(g_array_index(causes, struct loss, i).kind, kind)) {
            g_array_index(causes, struct loss, i).ns += ns;
            return;
        }
    }
    g_array_append_vals(causes, &(struct loss){kind, ns}, 1);
}

/* Work beyond that of the team's threads side by side is that of threads without a CPU. */
static void add_causes(GArray *causes, const struct measured_run *run, double factor)
{
    double spread_ns = run->work_ns / run->threads;

    add_cause(causes, cause_kind(CAUSE_INFLATION), factor * spread_ns);
    if (fabs(run->useful_ns - spread_ns) >= 1)
        add_cause(causes, cause_kind(CAUSE_CROWDING), factor * (run->useful_ns - spread_ns));
    for (guint i = 0; i < run->losses->len; i++)
        add_cause(causes, g_array_index(run->losses, struct loss, i).kind,
                  factor * g_array_index(run->losses, struct loss, i).ns);
}

static int by_loss(const void *left, const void *right)
{
    const struct loss *a = left, *b = right;

    return (a->ns < b->ns) - (a->ns > b->ns);
}

static bool compare_teams(struct scaling *scaling, GError **error)
{
    const struct scaled_team *first = scaling_team(scaling, 0);
    g_autoptr(Analysis) smallest = analysis_read(first->typical->path, error);
    g_autoptr(Ledger) ledger = smallest ? ledger_new(smallest->summary) : NULL;
    const struct scaled_team *best = first;

    for (guint i = 0; ledger && i < scaling->teams->len; i++) {
        struct scaled_team *team = &g_array_index(scaling->teams, struct scaled_team, i);

        team->best_case_ns = model_predict_ns(ledger, NULL, i ? team->threads : ledger->threads);
        add_causes(team->causes, team->typical, 1);
        add_causes(team->causes, first->typical, -1 / scaling_ideal_speedup(scaling, team));
        g_array_sort(team->causes, by_loss);
        if (team->typical->wall_ns < (1 - LEAST_GAIN) * best->typical->wall_ns)
            best = team;
    }
    scaling->best_threads = best->threads;
    return ledger;
}

static bool check_runs(const GPtrArray *runs, const GArray *teams, GError **error)
{
    for (guint i = 0; i < runs->len; i++) {
        const struct measured_run *run = runs->pdata[i], *first = runs->pdata[0];

        if (run->processes != first->processes)
            return fail(error,
                        "%s has %u processes side by side, and %s has %u\nonly the number of "
                        "threads may differ",
                        first->path, first->processes, run->path, run->processes);
    }
    if (teams->len == 1)
        return fail(error,
                    "every run that finished had %u thread%s, so there is nothing to compare",
                    g_array_index(teams, struct scaled_team, 0).threads,
                    g_array_index(teams, struct scaled_team, 0).threads == 1 ? "" : "s");
    return teams->len || fail(error, "no run finished, so there is nothing to compare");
}

struct scaling *scaling_new(const GPtrArray *runs, GPtrArray *notes, GError **error)
{
    g_autoptr(Scaling) scaling = g_new0(struct scaling, 1);

    scaling->teams = group_by_team(runs);
    scaling->notes = notes;
    if (!check_runs(runs, scaling->teams, error) || !compare_teams(scaling, error))
        return NULL;
    scaling->largest = analysis_read(scaling_last_team(scaling)->typical->path, error);
    if (!scaling->largest)
        return NULL;
    scaling->findings = findings_new(scaling->largest->summary, 0);
    find_inflation(scaling->findings, scaling_team(scaling, 0), scaling_last_team(scaling), notes);
    return g_steal_pointer(&scaling);
}

void scaling_free(struct scaling *scaling)
{
    if (!scaling)
        return;
    findings_free(scaling->findings);
    analysis_free(scaling->largest);
    g_array_unref(scaling->teams);
    g_free(scaling);
}

double scaling_speedup(const struct scaling *scaling, double wall_ns)
{
    return scaling_team(scaling, 0)->typical->wall_ns / MAX(wall_ns, 1);
}

double scaling_ideal_speedup(const struct scaling *scaling, const struct scaled_team *team)
{
    return (double)team->threads / scaling_team(scaling, 0)->threads;
}

bool scaling_has_inner_constructs(const struct scaling *scaling)
{
    GHashTable *const *parts = scaling_last_team(scaling)->typical->parts;

    return g_hash_table_size(parts[PART_CONSTRUCT]) > g_hash_table_size(parts[PART_REGION]);
}

const struct measured_part *scaling_part(const struct scaled_team *team, enum part_kind kind,
                                         const char *key)
{
    return g_hash_table_lookup(team->typical->parts[kind], key);
}

static int by_wall_time(const void *left, const void *right, void *parts)
{
    const char *a = *(char *const *)left, *b = *(char *const *)right;

    return largest_first((uint64_t)((struct measured_part *)g_hash_table_lookup(parts, a))->wall_ns,
                         (uint64_t)((struct measured_part *)g_hash_table_lookup(parts, b))->wall_ns)
               ?: g_strcmp0(a, b);
}

GPtrArray *scaling_parts(const struct scaling *scaling, enum part_kind kind)
{
    GHashTable *parts = scaling_last_team(scaling)->typical->parts[kind];
    g_autofree void **all = g_hash_table_get_keys_as_array(parts, NULL);
    GPtrArray *keys = g_ptr_array_new();

    for (void **key = all; *key; key++)
        g_ptr_array_add(keys, *key);
    g_ptr_array_sort_with_data(keys, by_wall_time, parts);
    return keys;
}

static double ratio_if_sampled(const struct scaling *scaling, double above_ns, double below_ns)
{
    double period_ns = (double)recording_period_ns(&scaling->largest->profile->recording);

    return MAX(above_ns, below_ns) >= FEWEST_TICKS * period_ns && MIN(above_ns, below_ns) > 0
               ? above_ns / below_ns
               : NAN;
}

double scaling_part_speedup(const struct scaling *scaling, const struct scaled_team *team,
                            enum part_kind kind, const char *key)
{
    const struct measured_part *first = scaling_part(scaling_team(scaling, 0), kind, key);
    const struct measured_part *own = scaling_part(team, kind, key);

    return first && own ? ratio_if_sampled(scaling, first->wall_ns, own->wall_ns) : NAN;
}

double scaling_part_inflation(const struct scaling *scaling, enum part_kind kind, const char *key)
{
    const struct measured_part *first = scaling_part(scaling_team(scaling, 0), kind, key);
    const struct measured_part *last = scaling_part(scaling_last_team(scaling), kind, key);

    return first && last ? ratio_if_sampled(scaling, last->work_ns, first->work_ns) : NAN;
}
