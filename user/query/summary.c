#include "query/summary.h"

#include <math.h>

#include "query/process_times.h"

/* Without OpenMP, a process counts if it does this much of the busiest one's work. */
#define BUSY_SHARE 0.1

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
    if (selection_rates_thread(summary->selection, total->thread) && !context->is_resting)
        process->openmp_states.ns[context->state] += total->amount;
    if (context->region)
        process->region_ns += total->amount;
}

static void add_wall(struct summary *summary, const struct total *total,
                     const struct context *context)
{
    struct process_summary *process = summary_process_of(summary, total->thread);

    process->wall_ns += total->amount;
    if (context->region) {
        process->team_size = MAX(process->team_size, context->team_size);
        process->wall_by_team_size = process->wall_by_team_size ?: tally_new();
        tally_add(process->wall_by_team_size, context->team_size, total->amount);
    } else if (context->flags & CONTEXT_MAYBE_PARALLEL && context->state != STATE_MPI) {
        process->unknown_ns += total->amount;
    } else {
        process->serial_ns += total->amount;
    }
    if (context->state == STATE_MPI) {
        process->mpi_wall_ns += total->amount;
        process->alive_in_mpi_ns += total->amount * MAX(context->team_size, 1);
    }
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

/* Drops the threads that have no time. */
static void finish_threads(struct summary *summary)
{
    guint kept = 0;

    for (guint i = 0; i < summary->threads->len; i++) {
        struct thread_summary row = g_array_index(summary->threads, struct thread_summary, i);
        const struct thread *thread = profile_thread(summary->profile, i);

        if (!states_total(&row.states))
            continue;
        g_array_index(summary->threads, struct thread_summary, kept++) = row;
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
}

static void count_busy_processes(struct summary *summary)
{
    uint64_t most_ns = 0;

    for (guint i = 0; i < summary->processes->len; i++)
        most_ns = MAX(most_ns, summary_process(summary, i)->states.ns[STATE_WORK]);
    for (guint i = 0; i < summary->processes->len; i++) {
        struct process_summary *process = summary_process(summary, i);

        process->counts = process->threads &&
                          (double)process->states.ns[STATE_WORK] >= BUSY_SHARE * (double)most_ns;
    }
}

/* Threads come and go, so their number says little. Teams that nest multiply. */
static uint32_t usual_threads(const struct process_summary *process)
{
    double alive = (double)states_total(&process->openmp_states) / (double)MAX(process->wall_ns, 1);
    double in_teams = process->wall_by_team_size ? MAX(usual_team_size(process->wall_by_team_size),
                                                       process_threads_in_regions(process))
                                                 : 0;

    return MIN((uint32_t)round(MAX(alive, in_teams)), process->openmp_threads);
}

/* By process. A part of the run that has no region could have used the team of the rest. */
static uint32_t *teams_of_whole_run(const struct summary *summary)
{
    const struct profile *profile = summary->profile;
    g_autofree struct tally **sizes = g_new0(struct tally *, profile->processes->len + 1);
    uint32_t *teams = g_new0(uint32_t, profile->processes->len + 1);

    for (guint i = 0; i < profile->totals->len; i++) {
        const struct total *total = &g_array_index(profile->totals, struct total, i);
        const struct context *context = profile_context(profile, total->context);
        uint32_t process = profile_thread(profile, total->thread)->process;

        if (context->measure != MEASURE_WALL || !context->region)
            continue;
        sizes[process] = sizes[process] ?: tally_new();
        tally_add(sizes[process], context->team_size, total->amount);
    }
    for (guint i = 0; i < profile->processes->len; i++) {
        teams[i] = sizes[i] ? usual_team_size(sizes[i]) : 0;
        g_clear_pointer(&sizes[i], tally_free);
    }
    return teams;
}

/* Adds up the processes that count. Returns the time of threads that did not exist yet, or had
 * gone. */
static uint64_t add_openmp_threads(struct summary *summary)
{
    const struct selection *selection = summary->selection;
    bool has_all_threads = !selection->some_threads && !selection->some_regions;
    g_autofree uint32_t *teams = NULL;
    double missing_ns = 0;

    for (guint i = 0; i < summary->processes->len; i++) {
        struct process_summary *process = summary_process(summary, i);
        bool lacks_team = selection->some_time && has_all_threads && process->openmp_threads &&
                          !process->wall_by_team_size;

        if (lacks_team && !teams)
            teams = teams_of_whole_run(summary);

        uint32_t least = lacks_team ? teams[i] : 0;
        double threads = process->openmp_threads = MAX(usual_threads(process), least);
        double existing_ns =
            (double)states_total(&process->openmp_states) - (double)process->alive_in_mpi_ns;

        g_clear_pointer(&process->wall_by_team_size, tally_free);
        if (!process->counts)
            continue;
        states_add(&summary->openmp_states, &process->openmp_states);
        missing_ns +=
            MAX(threads * (double)(process->wall_ns - process->mpi_wall_ns) - existing_ns, 0);
    }
    return has_all_threads ? (uint64_t)missing_ns : 0;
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

static struct efficiency measure_hybrid_efficiency(const struct summary *summary,
                                                   uint64_t missing_ns)
{
    struct states outside_mpi = summary->openmp_states;
    struct mpi_efficiency mpi = mpi_efficiency_take(summary->selection, &outside_mpi);

    outside_mpi.ns[STATE_IDLE] += missing_ns;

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

static void add_regions(struct summary *summary)
{
    g_autofree bool *bystanders = g_new(bool, summary->processes->len + 1);

    for (guint i = 0; i < summary->processes->len; i++)
        bystanders[i] = summary_process(summary, i)->is_bystander;
    summary->regions = regions_summarize(summary->selection, summary->concurrency, bystanders);
    /* A region of the longest process can outlast their mean. */
    if (summary->regions->len)
        summary->program_ns = MAX(
            summary->program_ns, g_array_index(summary->regions, struct region_summary, 0).wall_ns);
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
    summary->efficiency = measure_hybrid_efficiency(summary, add_openmp_threads(summary));
    add_regions(summary);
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

uint32_t summary_usual_threads(const struct summary *summary)
{
    double thread_ns = 0;

    for (guint i = 0; i < summary->processes->len; i++) {
        const struct process_summary *process = summary_process(summary, i);
        uint32_t threads =
            summary->openmp || summary->mpi ? process->openmp_threads : process->threads;

        thread_ns += process->counts ? (double)threads * (double)process->wall_ns : 0;
    }
    return (uint32_t)round(thread_ns / (double)MAX(summary->program_ns, 1));
}

double process_threads_in_regions(const struct process_summary *process)
{
    uint64_t open_ns = process->wall_ns - process->serial_ns - process->unknown_ns;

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
