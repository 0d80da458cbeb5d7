#include "findings/finder_tools.h"

#include <math.h>

#include "profile/place.h"

#define SMALLEST_SHARE 0.05
/* With fewer ticks than this, the error is more than half of the gain. */
#define FEWEST_TICKS 16

/* How many threads share the wall time that a context's thread spends. */
static double threads_alongside(const struct summary *summary, const struct context *context,
                                const struct process_summary *process, bool openmp)
{
    const uint64_t *ns = process->states.ns;

    if (context->flags & CONTEXT_OTHER_RANK)
        return context->team_size;
    if (!openmp || !context->team_size)
        return (double)(ns[STATE_WORK] + ns[STATE_LOCK]) / (double)MAX(process->wall_ns, 1);
    if (!context->region)
        return context->team_size;

    /* More than one where teams nest, or several threads open regions. */
    double teams = process_threads_in_regions(process) / MAX(process->team_size, 1);
    uint32_t size = place_is_nested(summary->profile, context->stack)
                        ? process->team_size
                        : summary_region(summary, context->region)->team_size;
    return MAX(size, context->team_size) * MAX(teams, 1);
}

uint64_t findings_wall_ns(const struct findings *findings, const struct total *total)
{
    const struct context *context = profile_context(findings->profile, total->context);
    const struct process_summary *process = summary_process_of(findings->summary, total->thread);
    bool openmp = profile_thread(findings->profile, total->thread)->openmp;
    double threads = context->measure == MEASURE_WALL
                         ? 1
                         : threads_alongside(findings->summary, context, process, openmp);

    if (!findings_counts(findings, total) || context->flags & CONTEXT_STOPPED)
        return 0;
    return (uint64_t)((double)total->amount / MAX(threads, 1) / findings->summary->concurrency);
}

uint64_t findings_delay_ns(const struct findings *findings, const struct total *total,
                           enum state state)
{
    const struct context *context = profile_context(findings->profile, total->context);
    bool delays = false;

    if (!findings->summary->openmp)
        delays = context->measure == MEASURE_TIME && context->state == state;
    else if (context->measure == (context->region ? MEASURE_TIME : MEASURE_WALL))
        delays = context->state == state;
    else if (context->measure == MEASURE_BLAME && context->region)
        delays = context->cause_state == state && context->state != STATE_LOCK &&
                 !(context->flags & CONTEXT_UNATTRIBUTED);
    return delays ? findings_wall_ns(findings, total) : 0;
}

uint64_t findings_with_preemption_ns(const struct findings *findings, uint64_t gain_ns)
{
    const uint64_t *ns = findings->summary->openmp_states.ns;
    double share = (double)ns[STATE_PREEMPTED] / (double)MAX(ns[STATE_WORK], 1);

    return (uint64_t)((double)gain_ns * (1 + MIN(share, findings->most_preemption)));
}

uint64_t findings_threshold_ns(const struct findings *findings)
{
    uint64_t share_ns = (uint64_t)(SMALLEST_SHARE * (double)findings->summary->program_ns);

    return MAX(share_ns, FEWEST_TICKS * recording_period_ns(&findings->profile->recording));
}

/*
 * A tick adds at most one period to a gain, so the binomial's variance is an upper bound. Ranks
 * are sampled at the same ticks and move in step, so more of them do not narrow it.
 */
static uint64_t sampling_error_ns(const struct findings *findings, uint64_t gain_ns)
{
    double period_ns = (double)recording_period_ns(&findings->profile->recording);
    double share = (double)gain_ns / (double)MAX(findings->summary->program_ns, 1);
    double variance = (double)gain_ns / period_ns * MAX(1 - share, 0);

    return (uint64_t)(2 * period_ns * sqrt(MAX(variance, 1)));
}

void findings_add(struct findings *findings, const char *kind, uint32_t place, uint64_t gain_ns,
                  const char *format, ...)
{
    struct finding finding = {kind, place, gain_ns, sampling_error_ns(findings, gain_ns), NULL};
    va_list arguments;

    va_start(arguments, format);
    finding.text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_array_append_val(findings->found, finding);
}
