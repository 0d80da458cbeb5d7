#include "query/summary.h"

#include <math.h>

/* Without OpenMP, a process counts if it does this much of the busiest one's work. */
#define BUSY_SHARE 0.1
/* Processes that follow one another may share a tick or two. */
#define OVERLAP_TOLERANCE 0.1

static void add_time(struct summary *summary, const struct total *total,
                     const struct context *context)
{
    struct process_summary *process = summary_process_of(summary, total->thread);
    struct thread_summary *thread =
        &g_array_index(summary->threads, struct thread_summary, total->thread);

    thread->thread = total->thread;
    thread->states.ns[context->state] += total->amount;
    process->states.ns[context->state] += total->amount;
    summary->states.ns[context->state] += total->amount;
    if (selection_rates_thread(summary->selection, total->thread))
        summary->openmp_states.ns[context->state] += total->amount;
    if (context->region)
        process->region_ns += total->amount;
}

static void add_wall(struct summary *summary, const struct total *total,
                     const struct context *context)
{
    struct process_summary *process = summary_process_of(summary, total->thread);

    process->wall_ns += total->amount;
    if (context->region)
        process->team_size = MAX(process->team_size, context->team_size);
    else
        process->serial_ns += total->amount;
    if (context->state == STATE_MPI)
        process->mpi_wall_ns += total->amount;
}

static void add_totals(struct summary *summary)
{
    for (guint i = 0; i < summary->selection->totals->len; i++) {
        const struct total *total = selection_total(summary->selection, i);
        const struct context *context = profile_context(summary->profile, total->context);

        if (context->measure == MEASURE_TIME)
            add_time(summary, total, context);
        else if (context->measure == MEASURE_WALL)
            add_wall(summary, total, context);
        else if (context->measure == MEASURE_BLAME && (context->flags & CONTEXT_UNATTRIBUTED))
            summary->unattributed_ns += total->amount;
    }
}

static int by_work(const void *left_row, const void *right_row)
{
    const struct thread_summary *left = left_row, *right = right_row;

    return largest_first(left->states.ns[STATE_WORK], right->states.ns[STATE_WORK]);
}

/*
 * Drops the threads that have no time. Regions that are open at once are each charged the wall
 * time, so a process's is capped at the life of its longest thread.
 */
static void finish_threads(struct summary *summary)
{
    g_autofree uint64_t *longest_ns = g_new0(uint64_t, summary->processes->len + 1);
    guint kept = 0;

    for (guint i = 0; i < summary->threads->len; i++) {
        struct thread_summary row = g_array_index(summary->threads, struct thread_summary, i);
        const struct thread *thread = profile_thread(summary->profile, i);

        if (!states_total(&row.states))
            continue;
        g_array_index(summary->threads, struct thread_summary, kept++) = row;
        longest_ns[thread->process] = MAX(longest_ns[thread->process], states_total(&row.states));
        summary_process(summary, thread->process)->threads++;
        summary_process(summary, thread->process)->openmp_threads +=
            selection_rates_thread(summary->selection, i);
        summary->openmp |= thread->openmp;
        summary->mpi |= mpi_job_has(summary->selection->job, thread->process);
        if (thread->openmp || mpi_job_has(summary->selection->job, thread->process))
            summary_process(summary, thread->process)->counts = true;
    }
    g_array_set_size(summary->threads, kept);
    g_array_sort(summary->threads, by_work);
    for (guint i = 0; i < summary->processes->len; i++) {
        struct process_summary *process = summary_process(summary, i);

        if (!process->wall_ns || process->wall_ns > longest_ns[i])
            process->wall_ns = MAX(longest_ns[i], process->serial_ns);
    }
}

static void count_busy_processes(struct summary *summary)
{
    uint64_t most_ns = 0;

    for (guint i = 0; i < summary->processes->len; i++)
        most_ns = MAX(most_ns, summary_process(summary, i)->states.ns[STATE_WORK]);
    for (guint i = 0; i < summary->processes->len; i++) {
        struct process_summary *process = summary_process(summary, i);

        process->counts = process->wall_ns &&
                          (double)process->states.ns[STATE_WORK] >= BUSY_SHARE * (double)most_ns;
    }
}

/* Ranks run side by side. Of other processes, take the fewest that fit in the recording. */
static void measure_wall_times(struct summary *summary)
{
    g_autoptr(GHashTable) ranks = g_hash_table_new(NULL, NULL);
    uint64_t recording_ns = MAX(selection_wall_ns(summary->selection), 1);

    for (guint i = 0; i < summary->processes->len; i++) {
        const struct process_summary *process = summary_process(summary, i);
        int32_t rank = profile_process(summary->profile, i)->rank;

        if (!process->counts)
            continue;
        summary->program_ns += process->wall_ns;
        summary->serial_ns += process->serial_ns - process->mpi_wall_ns;
        if (rank != UNKNOWN)
            g_hash_table_add(ranks, GINT_TO_POINTER(rank));
    }
    double fewest = ceil((double)summary->program_ns / (double)recording_ns - OVERLAP_TOLERANCE);
    summary->concurrency = MAX((uint32_t)MAX(fewest, 1), g_hash_table_size(ranks));
    summary->program_ns /= summary->concurrency;
    summary->serial_ns /= summary->concurrency;
}

static double ratio(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : NAN;
}

static struct efficiency measure_efficiency(const struct states *states)
{
    uint64_t all = states_total(states);
    uint64_t in_regions = all - states->ns[STATE_IDLE];
    uint64_t not_waiting = all - states_waiting(states);
    uint64_t useful = not_waiting - states->ns[STATE_RUNTIME];

    return (struct efficiency){
        .parallel = ratio(useful, all),
        .serialization = ratio(in_regions, all),
        .load_balance = ratio(not_waiting, in_regions),
        .scheduling = ratio(useful, not_waiting),
    };
}

static struct efficiency measure_hybrid_efficiency(const struct summary *summary)
{
    struct states outside_mpi = summary->openmp_states;
    struct mpi_efficiency mpi = mpi_efficiency_take(summary->selection, &outside_mpi);
    struct efficiency efficiency = measure_efficiency(&outside_mpi);

    efficiency.openmp = efficiency.parallel;
    efficiency.mpi = mpi;
    if (!isnan(mpi.parallel))
        efficiency.parallel = mpi.parallel > 0 ? mpi.parallel * efficiency.parallel : 0;
    return efficiency;
}

static GArray *zeroed_array(guint element_size, guint length)
{
    return g_array_set_size(g_array_new(FALSE, TRUE, element_size), length);
}

static GHashTable *index_regions(const GArray *regions)
{
    GHashTable *rows = g_hash_table_new(NULL, NULL);

    for (guint i = 0; i < regions->len; i++) {
        struct region_summary *row = &g_array_index(regions, struct region_summary, i);

        g_hash_table_insert(rows, GUINT_TO_POINTER(row->region), row);
    }
    return rows;
}

static GArray *constructs_of(const GArray *regions)
{
    GArray *all = g_array_new(FALSE, FALSE, sizeof(struct construct_summary));

    for (guint i = 0; i < regions->len; i++) {
        const GArray *rows = g_array_index(regions, struct region_summary, i).constructs;

        g_array_append_vals(all, rows->data, rows->len);
    }
    constructs_sort(all);
    return all;
}

struct summary *summary_new(const struct selection *selection)
{
    struct summary *summary = g_new0(struct summary, 1);
    struct profile *profile = selection->profile;

    summary->selection = selection;
    summary->profile = profile;
    summary->processes = zeroed_array(sizeof(struct process_summary), profile->processes->len);
    summary->threads = zeroed_array(sizeof(struct thread_summary), profile->threads->len);
    add_totals(summary);
    finish_threads(summary);
    if (!summary->openmp && !summary->mpi)
        count_busy_processes(summary);
    measure_wall_times(summary);
    summary->efficiency = measure_hybrid_efficiency(summary);
    summary->regions = regions_summarize(selection, summary->concurrency);
    summary->constructs = constructs_of(summary->regions);
    summary->region_rows = index_regions(summary->regions);
    return summary;
}

void summary_free(struct summary *summary)
{
    if (!summary)
        return;
    g_array_unref(summary->processes);
    g_array_unref(summary->threads);
    g_array_unref(summary->regions);
    g_array_unref(summary->constructs);
    g_hash_table_unref(summary->region_rows);
    g_free(summary);
}

const struct region_summary *summary_region(const struct summary *summary, uint32_t region)
{
    return g_hash_table_lookup(summary->region_rows, GUINT_TO_POINTER(region));
}

double summary_effective_threads(const struct summary *summary)
{
    uint64_t work_ns = 0;

    if (summary->openmp)
        return ratio(summary->openmp_states.ns[STATE_WORK], summary->program_ns);
    for (guint i = 0; i < summary->processes->len; i++) {
        if (summary_process(summary, i)->counts)
            work_ns += summary_process(summary, i)->states.ns[STATE_WORK];
    }
    return ratio(work_ns, summary->program_ns);
}

double process_threads_in_regions(const struct process_summary *process)
{
    uint64_t open_ns = process->wall_ns - process->serial_ns;

    return open_ns ? (double)process->region_ns / (double)open_ns : 0;
}

const struct process *summary_leading_process(const struct summary *summary)
{
    const struct process_summary *leader = NULL;

    for (guint i = 0; i < summary->processes->len; i++) {
        const struct process_summary *process = summary_process(summary, i);

        if (!leader || process->counts > leader->counts ||
            (process->counts == leader->counts &&
             process->states.ns[STATE_WORK] > leader->states.ns[STATE_WORK]))
            leader = process;
    }
    return leader ? profile_process(summary->profile, leader - summary_process(summary, 0)) : NULL;
}
