#include "query/process_times.h"

#include <math.h>

/* Processes that follow one another may share a tick or two. */
#define OVERLAP_TOLERANCE 0.1
#define SHARED_TICKS 2

/* By process: the time of its longest thread, whichever threads and regions were selected. */
static uint64_t *measure_lives(const struct summary *summary)
{
    const struct selection *selection = summary->selection;
    const struct profile *profile = summary->profile;
    bool is_narrowed = selection->some_threads || selection->some_regions;
    const GArray *totals = is_narrowed ? profile->totals : selection->totals;
    g_autofree uint64_t *thread_ns = g_new0(uint64_t, profile->threads->len + 1);
    uint64_t *lives_ns = g_new0(uint64_t, profile->processes->len + 1);

    for (guint i = 0; i < totals->len; i++) {
        const struct total *total = &g_array_index(totals, struct total, i);
        uint64_t *life_ns = &lives_ns[profile_thread(profile, total->thread)->process];

        if (profile_context(profile, total->context)->measure == MEASURE_TIME)
            thread_ns[total->thread] += total->amount;
        *life_ns = MAX(*life_ns, thread_ns[total->thread]);
        if (is_narrowed && selection->some_time)
            *life_ns = MIN(*life_ns, selection_wall_ns(selection));
    }
    return lives_ns;
}

static uint32_t fewest_side_by_side(const struct summary *summary, uint64_t lives_ns)
{
    double recording_ns = (double)MAX(selection_wall_ns(summary->selection), 1);

    return (uint32_t)MAX(ceil((double)lives_ns / recording_ns - OVERLAP_TOLERANCE), 1);
}

static bool is_brief(const struct summary *summary, const uint64_t *lives_ns, guint index)
{
    return summary_process(summary, index)->counts &&
           profile_process(summary->profile, index)->rank == UNKNOWN &&
           lives_ns[index] < selection_wall_ns(summary->selection) / 2;
}

/* Where the long processes fill the recording, the brief ones can only have run beside them. */
static void find_bystanders(struct summary *summary, const uint64_t *lives_ns)
{
    uint64_t recording_ns = selection_wall_ns(summary->selection);
    uint64_t slack_ns = SHARED_TICKS * recording_period_ns(&summary->profile->recording);
    uint64_t brief_ns = 0;
    uint64_t long_ns = 0;

    for (guint i = 0; i < summary->processes->len; i++) {
        if (is_brief(summary, lives_ns, i))
            brief_ns += lives_ns[i] - MIN(lives_ns[i], slack_ns);
        else if (summary_process(summary, i)->counts)
            long_ns += lives_ns[i];
    }
    if ((double)long_ns < (1 - OVERLAP_TOLERANCE) * (double)recording_ns ||
        brief_ns > long_ns / 2 ||
        long_ns + brief_ns <= fewest_side_by_side(summary, long_ns) * recording_ns)
        return;
    for (guint i = 0; i < summary->processes->len; i++) {
        struct process_summary *process = summary_process(summary, i);

        process->is_bystander = is_brief(summary, lives_ns, i);
        process->counts &= !process->is_bystander;
    }
}

/* Ranks run side by side. Of other processes, take the fewest that fit in the recording. */
void measure_wall_times(struct summary *summary)
{
    g_autoptr(GHashTable) ranks = g_hash_table_new(NULL, NULL);
    g_autofree uint64_t *lives_ns = measure_lives(summary);
    double recording_ns = (double)MAX(selection_wall_ns(summary->selection), 1);
    uint64_t longest_ns = 0;

    find_bystanders(summary, lives_ns);
    for (guint i = 0; i < summary->processes->len; i++) {
        struct process_summary *process = summary_process(summary, i);
        int32_t rank = profile_process(summary->profile, i)->rank;

        /* Regions that are open at once are each charged the wall time. */
        if ((!process->wall_ns && process->threads) || process->wall_ns > lives_ns[i])
            process->wall_ns = MAX(lives_ns[i], process->serial_ns + process->unknown_ns);
        if (!process->counts)
            continue;
        summary->program_ns += process->wall_ns;
        longest_ns = MAX(longest_ns, process->wall_ns);
        summary->serial_ns += process->serial_ns - process->mpi_wall_ns;
        summary->unknown_ns += process->unknown_ns;
        if (rank != UNKNOWN)
            g_hash_table_add(ranks, GINT_TO_POINTER(rank));
    }
    summary->concurrency =
        MAX(fewest_side_by_side(summary, summary->program_ns), g_hash_table_size(ranks));

    double on_average = (double)summary->program_ns / (double)MAX(longest_ns, 1);
    bool is_uneven = on_average < summary->concurrency - OVERLAP_TOLERANCE ||
                     (summary->concurrency > 1 && on_average > summary->concurrency);

    /* As with a pool of processes, whose parent lasts longer than they do. */
    if (!g_hash_table_size(ranks) && (double)longest_ns >= (1 - OVERLAP_TOLERANCE) * recording_ns &&
        is_uneven)
        summary->concurrency = on_average;
    summary->program_ns = (uint64_t)((double)summary->program_ns / summary->concurrency);
    summary->serial_ns = (uint64_t)((double)summary->serial_ns / summary->concurrency);
    summary->unknown_ns = (uint64_t)((double)summary->unknown_ns / summary->concurrency);
}
