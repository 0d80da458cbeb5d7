#include "experiment/scale/measured_run.h"

#include <math.h>

#include "base/error.h"
#include "diff/run_faults.h"
#include "experiment/runner.h"
#include "findings/ledger/run_settings.h"
#include "print/json.h"
#include "profile/place.h"
#include "query/conditions.h"

struct analysis *analysis_read(const char *path, GError **error)
{
    g_autoptr(Analysis) analysis = g_new0(struct analysis, 1);

    analysis->profile = read_recorded_run(path, error);
    analysis->selection = analysis->profile ? selection_new(analysis->profile, NULL, error) : NULL;
    if (!analysis->selection)
        return NULL;

    g_autofree char *fault = run_fault(analysis->selection);
    if (fault || !analysis->profile->totals->len) {
        fail(error, "%s %s", path, fault ?: "has no samples");
        return NULL;
    }
    analysis->summary = summary_new(analysis->selection);
    return g_steal_pointer(&analysis);
}

void analysis_free(struct analysis *analysis)
{
    if (!analysis)
        return;
    summary_free(analysis->summary);
    selection_free(analysis->selection);
    profile_free(analysis->profile);
    g_free(analysis);
}

double work_at(GHashTable *work, const char *key)
{
    const double *ns = g_hash_table_lookup(work, key);

    return ns ? *ns : 0;
}

/* Takes the key. */
static void add_work(GHashTable *work, char *key, double ns)
{
    ns += work_at(work, key);
    g_hash_table_insert(work, key, g_memdup2(&ns, sizeof(ns)));
}

char *line_key(const struct profile *profile, const struct context *context)
{
    if (context->measure != MEASURE_TIME || context->state != STATE_WORK || !context->region ||
        context->flags & CONTEXT_IN_KERNEL)
        return NULL;

    g_autofree char *construct = place_text(profile, context->construct ?: context->region);
    g_autofree char *line = place_text(profile, place_of_stack(profile, context->stack));
    return g_strconcat(construct, "\n", line, NULL);
}

static void free_part(void *data)
{
    struct measured_part *part = data;

    json_decref(part->place);
    g_free(part->region);
    g_free(part);
}

static void add_part(GHashTable *parts, const struct summary *summary,
                     const struct construct_summary *row, bool is_construct)
{
    const struct profile *profile = summary->profile;
    g_autofree char *key = place_text(profile, row->construct);
    struct measured_part *part = g_hash_table_lookup(parts, key);

    if (!part) {
        part = g_new0(struct measured_part, 1);
        part->place = is_construct ? json_construct(profile, row->construct)
                                   : json_place(profile, row->construct);
        part->region = is_construct ? place_text(profile, row->region) : NULL;
        g_hash_table_insert(parts, g_steal_pointer(&key), part);
    }
    part->wall_ns += (double)row->wall_ns;
    part->work_ns += (double)row->states.ns[STATE_WORK] / summary->concurrency;
}

static void measure_parts(struct measured_run *run, const struct summary *summary)
{
    for (guint i = 0; i < summary->regions->len; i++) {
        const struct region_summary *region =
            &g_array_index(summary->regions, struct region_summary, i);

        add_part(run->parts[PART_REGION], summary,
                 &(struct construct_summary){region->region, region->region, region->states,
                                             region->wall_ns},
                 false);
    }
    for (guint i = 0; i < summary->constructs->len; i++)
        add_part(run->parts[PART_CONSTRUCT], summary, construct_row(summary->constructs, i), true);
    for (guint i = 0; i < summary->selection->totals->len; i++) {
        const struct total *total = selection_total(summary->selection, i);
        char *key = line_key(summary->profile, profile_context(summary->profile, total->context));

        if (key)
            add_work(run->line_work, key, (double)total->amount / summary->concurrency);
    }
}

/* One recording can only bound these losses. The comparison measures them, as growth of the work.
 */
static void measure_work(struct measured_run *run, struct ledger *ledger)
{
    for (guint i = 0; i < ledger->entries->len; i++) {
        struct ledger_entry *entry = ledger_entry(ledger, i);
        enum cause cause = entry->key.cause;

        if (cause == CAUSE_SHARING || cause == CAUSE_TEAM_OF_ONE || cause == CAUSE_ONE_CORE) {
            entry->useful_ns += entry->lost_ns;
            entry->lost_ns = 0;
        }
        if (entry->key.region && entry->useful_ns > 0)
            add_work(
                run->construct_work,
                place_text(ledger->summary->profile, entry->key.construct ?: entry->key.region),
                entry->useful_ns * ledger->threads);
    }
    run->useful_ns = ledger_useful_ns(ledger);
    run->work_ns = run->useful_ns * ledger->threads;
    run->losses = ledger_losses(ledger);
}

/* What OMP_NUM_THREADS says, if the program heeds it. Some of its regions may well not. */
static unsigned threads_of(const struct summary *summary, const struct process *leader)
{
    const struct process_summary *sums =
        summary_process(summary, leader - profile_process(summary->profile, 0));
    g_autoptr(GTree) settings = process_settings(summary->profile, leader);
    g_autoptr(Tally) wall_by_size = tally_new();
    unsigned wanted = setting_thread_count(settings);

    for (guint i = 0; i < summary->regions->len; i++) {
        const struct region_summary *region =
            &g_array_index(summary->regions, struct region_summary, i);

        tally_add(wall_by_size, region->team_size, region->wall_ns);
    }
    if (wanted && (wanted == tally_largest(wall_by_size).id || wanted == sums->openmp_threads))
        return wanted;
    return MAX(sums->team_size, 1);
}

struct measured_run *measured_run_read(const char *path, GError **error)
{
    g_autoptr(Analysis) analysis = analysis_read(path, error);

    if (!analysis)
        return NULL;

    const struct summary *summary = analysis->summary;
    const struct process *leader = summary_leading_process(summary);
    g_autoptr(Ledger) ledger = ledger_new(summary);
    struct measured_run *run = g_new(struct measured_run, 1);
    *run = (struct measured_run){
        .path = g_strdup(path),
        .command = g_strdup(profile_string(summary->profile, leader->command) ?: ""),
        .threads = threads_of(summary, leader),
        .processes = (uint32_t)ceil(summary->concurrency),
        .wall_ns = (double)selection_wall_ns(analysis->selection),
        .construct_work = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .line_work = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
    for (int kind = 0; kind < PART_KINDS; kind++)
        run->parts[kind] = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_part);
    measure_parts(run, summary);
    measure_work(run, ledger);
    return run;
}

void measured_run_free(struct measured_run *run)
{
    g_free(run->path);
    g_free(run->command);
    g_array_unref(run->losses);
    for (int kind = 0; kind < PART_KINDS; kind++)
        g_hash_table_unref(run->parts[kind]);
    g_hash_table_unref(run->construct_work);
    g_hash_table_unref(run->line_work);
    g_free(run);
}
