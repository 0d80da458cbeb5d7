#include "findings/ledger/capacity.h"

#include <math.h>

#include "findings/activity/kernel_work.h"
#include "findings/ledger/run_settings.h"
#include "profile/place.h"
#include "query/conditions.h"

/*
 * Busy threads that outnumber their CPUs queue for 1 - CPUs / threads of their time. Those that
 * queue for less than half of that are mostly asleep, and need no CPU each.
 */
#define QUEUED_SHARE 0.5
/* A pool's thread that spins for less of the run cannot cause a loss that is worth a finding. */
#define SPINNING_SHARE 0.05

/* Thread time, of OpenMP's threads unless the name says otherwise. */
struct evidence {
    double queued_ns;
    double running_ns; /* in regions */
    double work_ns;    /* likewise */
    double preempted_ns;
    double switching_ns; /* in the kernel, waking others or going to sleep */
    bool gives_memory_back;
    struct tally *threads;
    struct tally *resting;       /* those of them that were another runtime's at times */
    struct tally *pool_spinning; /* by thread */
    struct tally *pool_modules;
    struct tally *work; /* of all, by thread */
};

static bool is_switching(const struct profile *profile, const struct context *context)
{
    static const char *const spinning[] = {"sched_yield", NULL};

    return context->flags & CONTEXT_IN_KERNEL && context->state != STATE_WORK &&
           context->state != STATE_LOCK && context->state != STATE_MPI &&
           !place_calls_any(profile, context->stack, spinning) &&
           kernel_work_of(profile, context->stack) == KERNEL_SYSTEM_CALL;
}

static uint32_t runtime_module(const struct profile *profile, uint32_t stack)
{
    while (stack && stack_leaf(profile, stack)->origin != ORIGIN_RUNTIME)
        stack = profile_stack(profile, stack)->parent;
    return stack_leaf(profile, stack)->module;
}

static void add_other_thread(const struct profile *profile, struct capacity *capacity,
                             struct evidence *evidence, const struct charge *charge)
{
    const struct context *context = charge->context;

    if (context->state == STATE_WORK)
        capacity->other_work_ns += charge->ns;
    if (context->state != STATE_IDLE || !(context->flags & (CONTEXT_ON_CPU | CONTEXT_RUNNABLE)))
        return;
    tally_add(evidence->pool_spinning, charge->thread, (uint64_t)charge->ns);
    tally_add(evidence->pool_modules,
              context->is_resting
                  ? runtime_module(profile, context->stack)
                  : profile_frame(profile, place_of_stack(profile, context->stack))->module,
              (uint64_t)charge->ns);
}

static void add_openmp_thread(const struct profile *profile, struct capacity *capacity,
                              struct evidence *evidence, const struct charge *charge)
{
    const struct context *context = charge->context;

    tally_add(evidence->threads, charge->thread, 1);
    if (context->state == STATE_PREEMPTED || context->flags & CONTEXT_RUNNABLE)
        evidence->queued_ns += charge->ns;
    if (context->state == STATE_PREEMPTED)
        evidence->preempted_ns += charge->ns;
    if (context->state == STATE_IDLE && context->flags & CONTEXT_RUNNABLE)
        capacity->idle_queued_ns += charge->ns;
    capacity->has_nested_regions |= place_is_nested(profile, context->stack);
    if (is_switching(profile, context))
        evidence->switching_ns += charge->ns;
    if (context->region && context->flags & CONTEXT_ON_CPU)
        evidence->running_ns += charge->ns;
    if (context->region && context->state == STATE_WORK)
        evidence->work_ns += charge->ns;
    /* With its callers cut off, a sleep may be a wait in the runtime. */
    if (context->region && context->state == STATE_BLOCKED &&
        !place_lacks_callers(profile, context->stack))
        capacity->asleep_ns += charge->ns;
}

static void gather(const struct profile *profile, struct charges process, struct capacity *capacity,
                   struct evidence *evidence)
{
    FOR_EACH_CHARGE (charge, process) {
        const struct context *context = charge->context;

        if (context->measure != MEASURE_TIME || context->flags & CONTEXT_STOPPED)
            continue;
        if (context->state == STATE_WORK) {
            tally_add(evidence->work, charge->thread, (uint64_t)charge->ns);
            evidence->gives_memory_back |= context->flags & CONTEXT_IN_KERNEL &&
                                           kernel_gives_memory_back(profile, context->stack);
        }
        if (context->is_resting)
            tally_add(evidence->resting, charge->thread, 1);
        if (profile_thread(profile, charge->thread)->openmp && !context->is_resting)
            add_openmp_thread(profile, capacity, evidence, charge);
        else
            add_other_thread(profile, capacity, evidence, charge);
    }
}

double processes_per_host(const struct summary *summary)
{
    g_autoptr(GHashTable) hosts = g_hash_table_new(NULL, NULL);

    for (guint i = 0; i < summary->processes->len; i++) {
        if (summary_process(summary, i)->counts)
            g_hash_table_add(hosts, GUINT_TO_POINTER(profile_process(summary->profile, i)->host));
    }
    return MAX(summary->concurrency / MAX(g_hash_table_size(hosts), 1), 1);
}

/* How many CPUs a process can have, by each thing that limits it. INFINITY where nothing does. */
struct cpu_limits {
    double allowed;
    double reachable; /* with its threads bound as they are */
    double fair_share;
    double quota;
    double per_core;
};

static double reachable_cpus(const struct profile *profile, const struct tally *threads)
{
    g_autoptr(GArray) rows = tally_sorted(threads);
    g_autoptr(Tally) bound_cpus = tally_new();
    guint unbound = 0;

    for (guint i = 0; i < rows->len; i++) {
        int32_t cpu = profile_thread(profile, g_array_index(rows, struct share, i).id)->bound_cpu;

        if (cpu == UNKNOWN)
            unbound++;
        else
            tally_add(bound_cpus, cpu, 1);
    }
    return unbound || !rows->len ? INFINITY : (double)tally_count(bound_cpus);
}

static struct cpu_limits limits_of(const struct profile *profile, const struct process *process,
                                   const struct evidence *evidence, double neighbours)
{
    const char *cores = profile_string(profile, process->host_cores);
    double allowed = process->cpu_count ? (double)process->cpu_count : INFINITY;
    double core_count = 1;

    for (const char *at = cores; at && *at; at++)
        core_count += *at == ';';
    return (struct cpu_limits){
        .allowed = allowed,
        .reachable = MIN(allowed, reachable_cpus(profile, evidence->threads)),
        .fair_share = process->host_cpu_count ? process->host_cpu_count / neighbours : allowed,
        .quota = process->quota.millicpus ? (double)process->quota.millicpus / MILLICPUS_PER_CPU
                                          : INFINITY,
        .per_core = cores ? MAX(ceil(process->host_cpu_count / core_count), 1) : 1,
    };
}

/* Sets the CPUs, and returns what limits them. */
static enum crowding count_cpus(struct capacity *capacity, const struct cpu_limits *limits,
                                double neighbours)
{
    double unbound = MIN(limits->fair_share, limits->quota);

    capacity->cpus = capacity->cpus_fixed = MIN(limits->reachable, unbound);
    if (limits->quota < MIN(limits->reachable, limits->fair_share))
        return CROWDED_BY_QUOTA;
    if (neighbours > 1 && limits->fair_share < limits->reachable)
        return CROWDED_BY_PROCESSES;
    if (limits->reachable >= unbound ||
        (limits->reachable == limits->allowed && limits->reachable > limits->per_core))
        return CROWDED_BY_THREADS;
    capacity->cpus_fixed =
        limits->reachable < limits->allowed ? MIN(limits->allowed, unbound) : unbound;
    return CROWDED_BY_BINDING;
}

static bool is_crowded(const struct capacity *capacity, const struct evidence *evidence,
                       const struct process_summary *process)
{
    double open_ns = (double)(process->wall_ns - process->serial_ns - process->unknown_ns);
    double if_all_were_busy_ns =
        (evidence->queued_ns + evidence->running_ns) * (1 - capacity->cpus / capacity->threads);
    double needed_ns =
        (evidence->work_ns + capacity->asleep_ns) / MIN(capacity->threads, capacity->cpus_fixed);

    /* Where the threads sleep much, fewer of them would take longer. */
    return capacity->threads > ceil(capacity->cpus) && open_ns > 0 &&
           evidence->queued_ns >= QUEUED_SHARE * if_all_were_busy_ns &&
           needed_ns <= (1 + SPINNING_SHARE) * open_ns;
}

static uint32_t count_spinning(const struct tally *spinning, uint64_t wall_ns)
{
    g_autoptr(GArray) threads = tally_sorted(spinning);
    uint32_t count = 0;

    for (guint i = 0; i < threads->len; i++)
        count += (double)g_array_index(threads, struct share, i).amount >=
                 SPINNING_SHARE * (double)wall_ns;
    return count;
}

/* The profile of one rank does not show the others, which may have the rest of the host. */
static bool lacks_ranks(const struct summary *summary, const struct process *process)
{
    const struct mpi_job *job = summary->selection->job;

    return summary->selection->some_processes || (job && process->rank >= (int64_t)job->size);
}

/* A program that never had a second thread could have had the team that a runtime would choose. */
static double threads_if_parallel(const struct process *process, const struct evidence *evidence,
                                  const struct capacity *capacity, GTree *settings)
{
    double others_ns = (double)(tally_total(evidence->work) - tally_largest(evidence->work).amount);
    bool has_own_parallelism = others_ns > SPINNING_SHARE * (double)tally_total(evidence->work) ||
                               (process->rank != UNKNOWN && !process->runtime);

    if (has_own_parallelism || isinf(capacity->cpus))
        return 1;
    return MIN(floor(capacity->cpus), setting_thread_count(settings) ?: G_MAXINT);
}

struct capacity capacity_measure(const struct summary *summary, struct charges process,
                                 double neighbours)
{
    const struct profile *profile = summary->profile;
    const struct process *row = profile_process(profile, process.begin->process);
    const struct process_summary *sums = summary_process(summary, process.begin->process);
    g_autoptr(Tally) threads = tally_new();
    g_autoptr(Tally) resting = tally_new();
    g_autoptr(Tally) spinning = tally_new();
    g_autoptr(Tally) modules = tally_new();
    g_autoptr(Tally) work = tally_new();
    struct evidence evidence = {.threads = threads,
                                .resting = resting,
                                .pool_spinning = spinning,
                                .pool_modules = modules,
                                .work = work};
    struct capacity capacity = {.threads = MAX(sums->openmp_threads, 1)};
    g_autoptr(GTree) settings = process_settings(profile, row);
    g_autoptr(GPtrArray) sleepy =
        settings_that_put_to_sleep(settings, profile_string(profile, row->runtime));

    gather(profile, process, &capacity, &evidence);
    /* A perf sampler that has fallen behind has only guessed where the threads slept. */
    if (profile->recording.sampler == SAMPLER_PERF &&
        (double)(profile->recording.lost * recording_period_ns(&profile->recording)) >
            capacity.asleep_ns)
        capacity.asleep_ns = 0;

    struct cpu_limits limits = limits_of(profile, row, &evidence, neighbours);
    enum crowding limit = count_cpus(&capacity, &limits, neighbours);
    capacity.pool_threads = count_spinning(spinning, sums->wall_ns);
    capacity.pool_module = tally_largest(modules).id;
    if (is_crowded(&capacity, &evidence, sums))
        capacity.crowding = limit;
    else if (sums->team_size && capacity.threads <= capacity.cpus &&
             capacity.threads + capacity.pool_threads > capacity.cpus)
        capacity.crowding = CROWDED_BY_POOL;
    if (settings && !capacity.crowding && sums->team_size && !lacks_ranks(summary, row)) {
        if (limit == CROWDED_BY_BINDING && !setting_thread_count(settings) &&
            sums->team_size == limits.allowed) {
            capacity.small_team = CAUSE_ONE_CORE;
            capacity.larger_team = floor(capacity.cpus_fixed);
        } else if (tally_count(threads) == 1) {
            capacity.small_team = CAUSE_TEAM_OF_ONE;
            capacity.larger_team = threads_if_parallel(row, &evidence, &capacity, settings);
        }
    }
    if (!capacity.crowding)
        capacity.cpus_fixed = capacity.cpus;
    capacity.usable =
        MAX(tally_count(threads) ? MIN(capacity.threads, capacity.cpus_fixed)
                                 : threads_if_parallel(row, &evidence, &capacity, settings),
            1);
    capacity.is_passive = sleepy->len > 0;
    /* A pool that is kept never has more threads than its largest team, whatever their order. */
    capacity.starts_threads =
        tally_count(threads) > tally_count(resting) + 2 * MAX(capacity.threads, sums->team_size);
    capacity.load_share =
        evidence.switching_ns
            ? evidence.preempted_ns / (evidence.preempted_ns + evidence.switching_ns)
            : 1;
    /* The perf sampler does not see which calls the kernel is in. */
    evidence.gives_memory_back |= profile->recording.sampler == SAMPLER_PERF && row->memory_falls;
    if (evidence.gives_memory_back && row->page_faults)
        capacity.repeated_share = MIN((double)row->repeated_faults / (double)row->page_faults, 1);
    return capacity;
}
