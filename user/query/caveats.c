#include "query/caveats.h"

#include "base/format.h"
#include "profile/place.h"
#include "query/conditions.h"

#define FEW_TICKS 100
#define NOTABLE_LOSS 0.01
#define NOTABLE_SHARE 0.05
/* The kernel shows steal time in steps of 10 ms. */
#define LEAST_STEAL_NS (50 * NS_PER_MS)
/* Below this, the timers' skew and the interrupt itself are not small beside a region. */
#define VERY_SHORT_REGION_NS 10000
/* Without call counts, the sign of so short a region is a whole team waiting this often. */
#define ALL_WAITING_SHARE 0.15

G_GNUC_PRINTF(2, 3) static void add(GPtrArray *caveats, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_ptr_array_add(caveats, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

static void check_recording(GPtrArray *caveats, const struct summary *summary)
{
    const struct recording *recording = &summary->profile->recording;
    uint64_t period_ns = recording_period_ns(recording);
    uint64_t ticks = selection_wall_ns(summary->selection) / period_ns;
    uint64_t partial = recording->samples - MIN(recording->complete_stacks, recording->samples);

    if (!recording->complete)
        add(caveats, "The recording was cut short; this is what had been saved.");
    if ((double)recording->lost > NOTABLE_LOSS * (double)recording->samples)
        add(caveats, "%s samples were lost, so some time is missing.",
            format_count(recording->lost).text);
    if ((double)partial > NOTABLE_SHARE * (double)recording->samples)
        add(caveats, "%s of the stacks are incomplete, so callers' totals are too low.",
            format_percent((double)partial, (double)recording->samples).text);
    if (summary->threads->len && ticks < FEW_TICKS)
        add(caveats,
            "There are only %s ticks, so the figures are rough. Record for longer, or "
            "with a higher -F.",
            format_count(ticks).text);
}

static void check_ranks(GPtrArray *caveats, const struct summary *summary)
{
    const struct mpi_job *job = summary->selection->job;
    int32_t highest = UNKNOWN;

    for (guint i = 0; i < summary->profile->processes->len; i++) {
        if (mpi_job_has(job, i))
            highest = MAX(highest, profile_process(summary->profile, i)->rank);
    }
    if (summary->selection->mpi_waits->len && job && highest >= (int64_t)job->size)
        add(caveats,
            "The profile has %u of the ranks 0 to %d. Waiting for the others is blamed on "
            "those that it has, or stays on the MPI call.",
            job->size, highest);
}

static uint32_t largest_team(const struct summary *summary)
{
    uint32_t size = 0;

    for (guint i = 0; i < summary->processes->len; i++)
        size = MAX(size, summary_process(summary, i)->team_size);
    return size;
}

static void check_threads(GPtrArray *caveats, const struct summary *summary)
{
    uint64_t preempted_ns = summary->states.ns[STATE_PREEMPTED];
    uint64_t ready_ns =
        preempted_ns + summary->states.ns[STATE_WORK] + summary->states.ns[STATE_RUNTIME];

    if (summary->selection->some_threads)
        add(caveats, "Findings are about whole teams, so --thread leaves them out.");
    else if (!summary->openmp)
        add(caveats, "No OpenMP region was seen.");
    else if (largest_team(summary) == 1)
        add(caveats, "Every region ran on one thread. Check OMP_NUM_THREADS and the CPUs allowed.");
    if ((double)preempted_ns > NOTABLE_SHARE * (double)ready_ns &&
        (double)preempted_ns > NOTABLE_LOSS * (double)summary->program_ns)
        add(caveats,
            "Threads with work to do had no CPU for %s of the time. Whatever they share "
            "the CPUs with also lengthens the waits.",
            format_percent((double)preempted_ns, (double)ready_ns).text);
}

static void check_conditions(GPtrArray *caveats, const struct summary *summary)
{
    g_autoptr(Conditions) conditions = conditions_new(summary);

    if (conditions_throttled_share(conditions) > NOTABLE_SHARE)
        add(caveats,
            "A CPU quota of %g stopped the threads in %s of its periods. Waiting less gains "
            "nothing while the work needs the whole quota: raise it, or use fewer threads.",
            (double)conditions->throttled.millicpus / MILLICPUS_PER_CPU,
            format_percent(conditions_throttled_share(conditions), 1).text);
    if (conditions_stolen_share(conditions) > NOTABLE_SHARE &&
        conditions->stolen_ns > LEAST_STEAL_NS)
        add(caveats,
            "A hypervisor took the CPUs for %s of the threads' time on them. This steal time "
            "looks like work and makes teammates wait; the ledger has both as unexplained.",
            format_percent(conditions_stolen_share(conditions), 1).text);
}

static bool is_very_short(const struct summary *summary, const struct region_summary *region)
{
    uint64_t unattributed_ns = 0;

    if (region->call_ns && region->call_ns < VERY_SHORT_REGION_NS)
        return true;
    for (guint i = 0; i < region->blame->len; i++) {
        const struct share *share = &g_array_index(region->blame, struct share, i);

        if (place_is_unattributed(summary->profile, share->id))
            unattributed_ns += share->amount;
    }
    unattributed_ns = MIN(unattributed_ns, region->states.ns[STATE_BARRIER]);
    /* A waiter with no CPU holds the whole team up too, however long the region. */
    unattributed_ns -= MIN(unattributed_ns, region->queued_ns * region->team_size);
    return (double)unattributed_ns > ALL_WAITING_SHARE * (double)states_total(&region->states);
}

static void check_skew(GPtrArray *caveats, const struct summary *summary)
{
    for (guint i = 0; i < summary->regions->len; i++) {
        const struct region_summary *region =
            &g_array_index(summary->regions, struct region_summary, i);

        if ((double)region->wall_ns < NOTABLE_SHARE * (double)summary->program_ns)
            return;
        if (region->states.ns[STATE_BARRIER] && is_very_short(summary, region)) {
            g_autofree char *place = place_text(summary->profile, region->region);

            add(caveats,
                "The barriers of %s come in very quick succession. Skew between the CPUs' "
                "timers can then overstate barrier time by a few points.",
                place);
            return;
        }
    }
}

GPtrArray *caveats_new(const struct summary *summary)
{
    const struct profile *profile = summary->profile;
    GPtrArray *caveats = g_ptr_array_new_with_free_func(g_free);

    for (guint i = 0; i < profile->notes->len; i++)
        add(caveats, "%s", profile_string(profile, g_array_index(profile->notes, uint32_t, i)));
    check_recording(caveats, summary);
    if (summary->threads->len) {
        check_threads(caveats, summary);
        check_conditions(caveats, summary);
        check_ranks(caveats, summary);
        if (profile->recording.sampler == SAMPLER_BPF)
            check_skew(caveats, summary);
    }
    return caveats;
}
