/*
 * More threads than CPUs to run them. The gain is the regions' wall time, less their sleeps
 * and what their work needs on the CPUs that are to be had. Another program's load is noise,
 * and gives no finding.
 */
#include <math.h>

#include "findings/finders/finders.h"
#include "profile/place.h"

/* Threads that mostly sleep need no CPU each: they must queue at least half as much as busy ones.
 */
#define QUEUED_SHARE 0.5

enum cause {
    CAUSE_THREADS,
    CAUSE_BINDING,
    CAUSE_PROCESSES,
};

/* One process. */
struct crowding {
    double threads;
    double cpus;       /* that they can use now */
    double cpus_fixed; /* that they could use after the fix */
    enum cause cause;
    uint32_t unbound_threads;
    struct tally *bound_cpus;
    struct tally *work_by_thread;
    /* Thread time; all but the first in regions. */
    uint64_t queued_ns;
    uint64_t queued_waiting_ns; /* a waiter that has to run before the team can go on */
    uint64_t running_ns;
    uint64_t blocked_ns;
    uint64_t lock_ns;
    uint64_t serial_preempted_ns;
    uint64_t idle_spinning_ns;
    bool crowded;
};

static void add_region_time(const struct profile *profile, struct crowding *crowding,
                            const struct context *context, const struct total *total)
{
    if (context->flags & CONTEXT_ON_CPU)
        crowding->running_ns += total->amount;
    if (context->flags & CONTEXT_RUNNABLE && state_is_wait(context->state))
        crowding->queued_waiting_ns += total->amount;
    if (context->state == STATE_WORK)
        tally_add(crowding->work_by_thread, total->thread, total->amount);
    /* With its callers cut off, a sleep may be a wait in the runtime. */
    if (context->state == STATE_BLOCKED && !place_is_truncated(profile, context->stack))
        crowding->blocked_ns += total->amount;
    if (context->state == STATE_LOCK)
        crowding->lock_ns += total->amount;
}

static void add_total(const struct profile *profile, struct crowding *crowding,
                      const struct total *total)
{
    const struct context *context = profile_context(profile, total->context);

    if (context->measure == MEASURE_WALL && !context->region && context->state == STATE_PREEMPTED)
        crowding->serial_preempted_ns += total->amount;
    if (context->measure != MEASURE_TIME || !profile_thread(profile, total->thread)->openmp ||
        context->flags & CONTEXT_STOPPED)
        return;
    if (context->state == STATE_PREEMPTED || (context->flags & CONTEXT_RUNNABLE))
        crowding->queued_ns += total->amount;
    if (context->state == STATE_IDLE && (context->flags & CONTEXT_ON_CPU))
        crowding->idle_spinning_ns += total->amount;
    if (context->region)
        add_region_time(profile, crowding, context, total);
}

static void add_threads(const struct profile *profile, struct crowding *crowdings)
{
    for (guint i = 0; i < profile->threads->len; i++) {
        const struct thread *thread = profile_thread(profile, i);

        if (thread->openmp && thread->bound_cpu != UNKNOWN)
            tally_add(crowdings[thread->process].bound_cpus, thread->bound_cpu, 1);
        else if (thread->openmp)
            crowdings[thread->process].unbound_threads++;
    }
}

static double processes_per_host(const struct summary *summary)
{
    g_autoptr(GHashTable) hosts = g_hash_table_new(NULL, NULL);

    for (guint i = 0; i < summary->processes->len; i++) {
        if (summary_process(summary, i)->counts)
            g_hash_table_add(hosts, GUINT_TO_POINTER(profile_process(summary->profile, i)->host));
    }
    return MAX((double)summary->concurrency / MAX(g_hash_table_size(hosts), 1), 1);
}

static void count_cpus(struct crowding *crowding, const struct process *process, double neighbours)
{
    double allowed = process->cpu_count ? (double)process->cpu_count : INFINITY;
    double reachable = MIN(allowed, tally_count(crowding->bound_cpus) + crowding->unbound_threads);
    double fair_share = process->host_cpu_count ? process->host_cpu_count / neighbours : allowed;

    crowding->cpus = crowding->cpus_fixed = MIN(reachable, fair_share);
    if (neighbours > 1 && fair_share < reachable) {
        crowding->cause = CAUSE_PROCESSES;
    } else if (reachable < fair_share && (reachable < allowed || reachable == 1)) {
        crowding->cause = CAUSE_BINDING;
        crowding->cpus_fixed = MIN(crowding->threads, reachable < allowed ? allowed : fair_share);
    }
}

static double advised_threads(const struct crowding *crowding)
{
    return crowding->cause == CAUSE_BINDING ? crowding->threads : MAX(floor(crowding->cpus), 1);
}

/*
 * While threads sleep and leave a CPU free, there are not too many of them. The sleeps took the
 * least wall time if all were at once, and the most if one after another; the CPUs' use says which.
 */
static double crowded_ns(const struct crowding *crowding, const struct process_summary *process)
{
    double open_ns = (double)(process->wall_ns - process->serial_ns);
    double asleep_ns = (double)(crowding->blocked_ns + crowding->lock_ns);
    double busy_ns = (double)crowding->running_ns / crowding->cpus +
                     (double)crowding->queued_waiting_ns / crowding->threads;

    return CLAMP(busy_ns, open_ns - asleep_ns, open_ns - asleep_ns / crowding->threads);
}

/* Negative if the fix would cost time: fewer threads have more sleeping to do each. */
static double gain_ns(const struct crowding *crowding, const struct process_summary *process)
{
    double shared_ns = (double)tally_total(crowding->work_by_thread) / crowding->cpus_fixed;
    double busiest_ns = (double)tally_largest(crowding->work_by_thread).amount;
    double more_sleep_ns =
        (double)crowding->blocked_ns * (1 / advised_threads(crowding) - 1 / crowding->threads);

    /* Serial code loses its CPU to the workers only if they spin. */
    return MAX(crowded_ns(crowding, process) - MAX(shared_ns, busiest_ns), 0) - more_sleep_ns +
           (double)MIN(crowding->serial_preempted_ns, crowding->idle_spinning_ns);
}

static bool is_crowded(const struct findings *findings, const struct crowding *crowding,
                       const struct process_summary *process)
{
    double if_all_were_busy_ns = (double)(crowding->queued_ns + crowding->running_ns) *
                                 (1 - crowding->cpus / MAX(crowding->threads, 1));

    return process->counts && crowding->cpus > 0 && crowding->threads > crowding->cpus &&
           process->wall_ns - process->serial_ns >= findings_threshold_ns(findings) &&
           (double)crowding->queued_ns >= QUEUED_SHARE * if_all_were_busy_ns &&
           gain_ns(crowding, process) > -(double)findings_threshold_ns(findings);
}

/* Threads that take turns always look uneven, and slow to synchronise. */
static void claim_waits(struct findings *findings, const struct crowding *crowdings)
{
    const struct selection *selection = findings->summary->selection;

    for (guint i = 0; i < selection->totals->len; i++) {
        const struct total *total = selection_total(selection, i);
        const struct context *context = profile_context(findings->profile, total->context);
        bool blame = context->measure == MEASURE_BLAME && context->state != STATE_LOCK &&
                     context->cause_state != STATE_BLOCKED;

        if (crowdings[profile_thread(findings->profile, total->thread)->process].crowded &&
            (blame || context->state == STATE_RUNTIME))
            findings->claimed[i] = true;
    }
}

static char *advise(const struct crowding *crowding)
{
    if (crowding->cause == CAUSE_BINDING)
        return g_strdup("They are bound there, while the machine has more. Check OMP_PLACES, "
                        "OMP_PROC_BIND, taskset and the launcher (mpirun --bind-to).");
    return g_strdup_printf(
        "%sSet OMP_NUM_THREADS=%.0f, and keep regions from nesting.",
        crowding->cause == CAUSE_PROCESSES ? "The other processes of this run need the rest. " : "",
        advised_threads(crowding));
}

static void report(struct findings *findings, const struct crowding *worst, uint64_t total_ns)
{
    const struct summary *summary = findings->summary;
    g_autofree char *advice = advise(worst);

    findings_add(findings, "oversubscription",
                 g_array_index(summary->regions, struct region_summary, 0).region,
                 total_ns / summary->concurrency, "%.0f threads take turns on %.3g CPU%s. %s",
                 worst->threads, worst->cpus, worst->cpus == 1 ? "" : "s", advice);
}

static void judge(struct findings *findings, struct crowding *crowdings)
{
    const struct summary *summary = findings->summary;
    double neighbours = processes_per_host(summary);
    const struct crowding *worst = NULL;
    uint64_t total_ns = 0;

    for (guint i = 0; i < summary->processes->len; i++) {
        const struct process_summary *process = summary_process(summary, i);
        struct crowding *crowding = &crowdings[i];

        crowding->threads = MAX(round(process_threads_in_regions(process)), process->team_size);
        count_cpus(crowding, profile_process(findings->profile, i), neighbours);
        crowding->crowded = is_crowded(findings, crowding, process);
        if (!crowding->crowded)
            continue;
        total_ns += (uint64_t)MAX(gain_ns(crowding, process), 0);
        if (!worst || crowding->queued_ns > worst->queued_ns)
            worst = crowding;
    }
    if (worst) {
        claim_waits(findings, crowdings);
        findings->most_preemption = 0;
        report(findings, worst, total_ns);
    }
}

void find_oversubscription(struct findings *findings)
{
    const struct selection *selection = findings->summary->selection;
    guint count = findings->profile->processes->len;

    if (!findings->summary->regions->len)
        return;

    g_autofree struct crowding *crowdings = g_new0(struct crowding, count + 1);
    for (guint i = 0; i < count; i++) {
        crowdings[i].bound_cpus = tally_new();
        crowdings[i].work_by_thread = tally_new();
    }
    for (guint i = 0; i < selection->totals->len; i++) {
        const struct total *total = selection_total(selection, i);

        add_total(findings->profile,
                  &crowdings[profile_thread(findings->profile, total->thread)->process], total);
    }
    add_threads(findings->profile, crowdings);
    judge(findings, crowdings);
    for (guint i = 0; i < count; i++) {
        tally_free(crowdings[i].bound_cpus);
        tally_free(crowdings[i].work_by_thread);
    }
}
