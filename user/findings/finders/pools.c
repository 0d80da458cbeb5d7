/*
 * Another pool's threads, which with OpenMP's are more than the CPUs, and spin while they are idle.
 * The gain is the time in which a thread that is waited for, or has work, gets no CPU.
 */
#include "findings/finders/finders.h"
#include "profile/locks.h"

struct rivalry {
    uint32_t pool_threads;
    uint64_t lost_ns; /* wall time */
};

/* Whether the total is a wait for a thread that only lacks a CPU. */
static bool awaits_cpu(const struct context *context)
{
    return context->measure == MEASURE_BLAME && context->state != STATE_IDLE &&
           context->flags & (CONTEXT_RUNNABLE | CONTEXT_UNATTRIBUTED);
}

static void measure(const struct findings *findings, struct rivalry *rivalries)
{
    const struct selection *selection = findings->summary->selection;
    const GArray *threads = findings->summary->threads;

    for (guint i = 0; i < threads->len; i++) {
        const struct thread_summary *row = &g_array_index(threads, struct thread_summary, i);
        const struct thread *thread = profile_thread(findings->profile, row->thread);

        rivalries[thread->process].pool_threads +=
            !thread->openmp && row->states.ns[STATE_IDLE] >= findings_threshold_ns(findings);
    }
    for (guint i = 0; i < selection->totals->len; i++) {
        const struct total *total = selection_total(selection, i);
        const struct context *context = profile_context(findings->profile, total->context);

        /* In a team, all but the late thread wait at once. */
        if (awaits_cpu(context))
            rivalries[profile_thread(findings->profile, total->thread)->process].lost_ns +=
                total->amount / (context->region ? MAX(context->team_size, 2) - 1 : 1);
    }
}

/* Threads that take turns wait for each other everywhere. */
static void claim_waits(struct findings *findings, uint32_t process)
{
    const struct selection *selection = findings->summary->selection;

    for (guint i = 0; i < selection->totals->len; i++) {
        const struct total *total = selection_total(selection, i);
        const struct context *context = profile_context(findings->profile, total->context);

        if (profile_thread(findings->profile, total->thread)->process == process &&
            state_is_wait(context->state) &&
            (!context->lock ||
             profile_lock(findings->profile, context->lock)->kind == LOCK_SPIN_LOOP))
            findings->claimed[i] = true;
    }
}

void find_rival_pools(struct findings *findings)
{
    const struct summary *summary = findings->summary;
    g_autofree struct rivalry *rivalries = g_new0(struct rivalry, summary->processes->len + 1);

    if (!summary->regions->len)
        return;
    measure(findings, rivalries);
    for (guint i = 0; i < summary->processes->len; i++) {
        const struct process_summary *process = summary_process(summary, i);
        uint32_t cpus = profile_process(findings->profile, i)->cpu_count;
        uint32_t threads = process->team_size + rivalries[i].pool_threads;
        uint64_t gain_ns = MIN(rivalries[i].lost_ns, process->wall_ns) / summary->concurrency;

        if (process->team_size > cpus || threads <= cpus ||
            gain_ns < findings_threshold_ns(findings))
            continue;
        claim_waits(findings, i);
        findings_add(findings, "oversubscription",
                     g_array_index(summary->regions, struct region_summary, 0).region, gain_ns,
                     "%u threads take turns on %u CPU%s, %u of them in another pool that spins "
                     "while it is idle. Use one pool (for OpenBLAS, OPENBLAS_NUM_THREADS=1 or its "
                     "OpenMP build), or set OMP_WAIT_POLICY=passive.",
                     threads, cpus, cpus == 1 ? "" : "s", rivalries[i].pool_threads);
    }
}
