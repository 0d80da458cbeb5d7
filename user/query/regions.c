#include "query/regions.h"

#include <math.h>

#include "profile/place.h"
#include "query/source/culprit_lines.h"

struct region_sums {
    struct region_summary row;
    struct tally *wall_by_team_size;
    struct tally *blame;
    struct tally *work_by_thread; /* has each thread that took part, even with no work */
    struct tally *processes;
    guint counted_processes; /* those whose calls are known */
    struct construct_sums *constructs;
    bool is_of_job; /* and not of bystanders alone */
};

static struct region_sums *sums_of(GHashTable *regions, uint32_t region)
{
    struct region_sums *sums = g_hash_table_lookup(regions, GUINT_TO_POINTER(region));

    if (!sums) {
        sums = g_new0(struct region_sums, 1);
        sums->row.region = region;
        sums->wall_by_team_size = tally_new();
        sums->blame = tally_new();
        sums->work_by_thread = tally_new();
        sums->processes = tally_new();
        sums->constructs = construct_sums_new();
        g_hash_table_insert(regions, GUINT_TO_POINTER(region), sums);
    }
    return sums;
}

static void free_sums(void *data)
{
    struct region_sums *sums = data;

    tally_free(sums->wall_by_team_size);
    tally_free(sums->blame);
    tally_free(sums->work_by_thread);
    tally_free(sums->processes);
    construct_sums_free(sums->constructs);
    g_free(sums);
}

static void add_total(struct profile *profile, struct region_sums *sums, const struct total *total)
{
    const struct context *context = profile_context(profile, total->context);
    bool works = context->state == STATE_WORK;

    if (!(context->flags & CONTEXT_OTHER_RANK))
        tally_add(sums->processes, profile_thread(profile, total->thread)->process, 1);
    if (context->measure == MEASURE_TIME) {
        sums->row.states.ns[context->state] += total->amount;
        construct_sums_add(sums->constructs, context, total->amount);
        tally_add(sums->work_by_thread, total->thread, works ? total->amount : 0);
        if (works && (context->flags & CONTEXT_IN_KERNEL))
            sums->row.kernel_ns += total->amount;
        if (state_is_wait(context->state) && (context->flags & CONTEXT_RUNNABLE))
            sums->row.queued_ns += total->amount;
    } else if (context->measure == MEASURE_WALL) {
        sums->row.wall_ns += total->amount;
        tally_add(sums->wall_by_team_size, context->team_size, total->amount);
    } else if (context->measure == MEASURE_BLAME) {
        tally_add(sums->blame, place_culprit(profile, context->stack), total->amount);
    }
}

static void count_calls(const struct selection *selection, GHashTable *regions)
{
    const GArray *rows = selection->profile->region_calls;

    for (guint i = 0; !selection->some_time && i < rows->len; i++) {
        const struct region_calls *row = &g_array_index(rows, struct region_calls, i);
        struct region_sums *sums = g_hash_table_lookup(regions, GUINT_TO_POINTER(row->region));

        if (sums && tally_get(sums->processes, row->process)) {
            sums->row.calls += (int64_t)row->calls;
            sums->counted_processes++;
        }
    }
}

/* Compares threads within each process: differences between ranks are not a team's imbalance. */
static double measure_imbalance(const struct selection *selection, const struct region_sums *sums)
{
    g_autoptr(GArray) threads = tally_sorted(sums->work_by_thread);
    g_autoptr(Tally) most_work = tally_new();
    double if_all_worked_most = 0;

    for (guint i = 0; i < threads->len; i++) {
        const struct share *work = &g_array_index(threads, struct share, i);
        uint32_t process = profile_thread(selection->profile, work->id)->process;

        if (!tally_get(most_work, process))
            tally_add(most_work, process, work->amount);
        if_all_worked_most += (double)tally_get(most_work, process);
    }
    if (selection->some_threads || if_all_worked_most == 0)
        return NAN;
    return 1 - (double)tally_total(sums->work_by_thread) / if_all_worked_most;
}

static int by_id_downwards(const void *left, const void *right)
{
    return largest_first(((const struct share *)left)->id, ((const struct share *)right)->id);
}

/* Not the mean: a team looks smaller than it is while its workers are on their way. */
uint32_t usual_team_size(const struct tally *wall_by_size)
{
    g_autoptr(GArray) sizes = tally_sorted(wall_by_size);
    uint64_t wall_ns = 0;

    g_array_sort(sizes, by_id_downwards);
    for (guint i = 0; i < sizes->len; i++) {
        const struct share *size = &g_array_index(sizes, struct share, i);

        wall_ns += size->amount;
        if (wall_ns >= tally_total(wall_by_size) / 10)
            return MAX(size->id, 1);
    }
    return 1;
}

static struct region_summary finish_row(const struct selection *selection,
                                        const struct region_sums *sums, double concurrency)
{
    struct region_summary row = sums->row;
    uint64_t lost_ns = states_waiting(&row.states) + row.states.ns[STATE_RUNTIME];

    row.team_size = usual_team_size(sums->wall_by_team_size);
    if (selection->some_time || sums->counted_processes < tally_count(sums->processes))
        row.calls = UNKNOWN;
    row.call_ns = row.calls > 0 ? row.wall_ns / row.calls : 0;
    /* Every wall time of a job is the mean over all its ranks, so that they add up to the run. */
    row.concurrency =
        selection->job ? concurrency : MIN(concurrency, MAX(tally_count(sums->processes), 1));
    row.wall_ns = (uint64_t)((double)row.wall_ns / row.concurrency);
    row.potential_gain_ns = (uint64_t)((double)lost_ns / row.team_size / row.concurrency);
    row.imbalance = measure_imbalance(selection, sums);
    row.blame = culprit_lines(selection->profile, sums->blame);
    row.constructs = construct_sums_finish(sums->constructs, row.wall_ns);
    return row;
}

static void clear_row(void *row)
{
    g_array_unref(((struct region_summary *)row)->blame);
    g_array_unref(((struct region_summary *)row)->constructs);
}

static int by_wall_time(const void *left_row, const void *right_row)
{
    const struct region_summary *left = left_row, *right = right_row;
    int order = largest_first(left->wall_ns, right->wall_ns);

    return order ? order : largest_first(right->region, left->region);
}

static void add_totals(const struct selection *selection, const bool *bystanders,
                       bool of_bystanders, GHashTable *regions)
{
    for (guint i = 0; i < selection->totals->len; i++) {
        const struct total *total = selection_total(selection, i);
        uint32_t region = profile_context(selection->profile, total->context)->region;

        if (!region ||
            bystanders[profile_thread(selection->profile, total->thread)->process] != of_bystanders)
            continue;

        struct region_sums *sums = sums_of(regions, region);
        sums->is_of_job |= !of_bystanders;
        if (sums->is_of_job != of_bystanders)
            add_total(selection->profile, sums, total);
    }
}

GArray *regions_summarize(const struct selection *selection, double concurrency,
                          const bool *bystanders)
{
    g_autoptr(GHashTable) regions = g_hash_table_new_full(NULL, NULL, NULL, free_sums);
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct region_summary));
    GHashTableIter iterator;
    void *sums;

    add_totals(selection, bystanders, false, regions);
    add_totals(selection, bystanders, true, regions);
    count_calls(selection, regions);
    g_array_set_clear_func(rows, clear_row);
    g_hash_table_iter_init(&iterator, regions);
    while (g_hash_table_iter_next(&iterator, NULL, &sums)) {
        struct region_summary row = finish_row(selection, sums, concurrency);

        g_array_append_val(rows, row);
    }
    g_array_sort(rows, by_wall_time);
    return rows;
}
