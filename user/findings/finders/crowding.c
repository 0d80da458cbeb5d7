/* More threads than CPUs to run them. The change is a CPU for each. */
#include <math.h>

#include "findings/finders/finders.h"
#include "findings/ledger/run_settings.h"
#include "query/conditions.h"

static char *advise_on_binding(const struct finder *finder, struct proposal *proposal,
                               const struct process *process)
{
    g_autoptr(GTree) settings = process_settings(finder->profile, process);
    g_autoptr(GPtrArray) names =
        settings_that_bind_together(settings, profile_string(finder->profile, process->runtime));

    for (guint i = 0; i < names->len; i++)
        proposal_set(proposal, names->pdata[i], NULL);
    if (names->len)
        return proposal_settings_text(proposal);
    if (process->rank != UNKNOWN)
        return g_strdup(
            "Unless other ranks need those, give the rank more cores: `mpirun --bind-to none`, "
            "`mpirun --map-by slot:PE=N` or `srun --cpus-per-task=N`");
    return g_strdup(
        "Widen the binding in whatever starts the program (taskset, numactl, the batch system), "
        "or in its own calls to sched_setaffinity()");
}

/* The perf sampler misses the members that hardly ever have a CPU. */
static bool can_be_team_of(const struct finder *finder, unsigned chosen, unsigned team_size)
{
    return chosen == team_size ||
           (finder->profile->recording.sampler == SAMPLER_PERF && chosen > team_size);
}

static char *advise_on_count(const struct finder *finder, struct proposal *proposal,
                             const struct process *process, const struct capacity *capacity)
{
    const struct process_summary *sums =
        summary_process(finder->summary, process - profile_process(finder->profile, 0));
    g_autoptr(GTree) settings = process_settings(finder->profile, process);
    unsigned chosen = setting_thread_count(settings) ?: process->cpu_count;
    g_autofree char *count = g_strdup_printf("%.0f", MAX(floor(capacity->cpus), 1));

    if (settings && sums->team_size > capacity->cpus &&
        !can_be_team_of(finder, chosen, sums->team_size))
        return g_strdup_printf("The program sets the size of its teams itself, in num_threads or "
                               "omp_set_num_threads(). Make that %s",
                               count);
    if (sums->team_size > capacity->cpus)
        proposal_set(proposal, "OMP_NUM_THREADS", count);
    if (capacity->threads > sums->team_size && capacity->has_nested_regions)
        proposal_set(proposal, "OMP_MAX_ACTIVE_LEVELS", "1");
    if (!proposal->settings->len)
        return g_strdup("Several threads open regions at once. Make their teams smaller, or let "
                        "one thread open them all");
    return proposal_settings_text(proposal);
}

static bool has_too_many_threads(const struct capacity *capacity)
{
    return capacity_is_short_of_cpus(capacity) &&
           capacity_crowding_cause(capacity) == CAUSE_CROWDING;
}

static void find_too_many_threads(struct finder *finder)
{
    const struct process *process;
    const struct capacity *capacity = finder_busiest(finder, has_too_many_threads, &process);

    if (!capacity)
        return;

    g_autoptr(Proposal) proposal =
        propose_all(finder, CAUSE_CROWDING, BOUND_ESTIMATE, entry_region);
    bool is_bound = capacity->crowding == CROWDED_BY_BINDING;
    g_autofree char *advice = is_bound ? advise_on_binding(finder, proposal, process)
                                       : advise_on_count(finder, proposal, process, capacity);

    /* Fewer threads have more sleeping to do each. */
    proposal->cost_ns = capacity->asleep_ns * (1 / capacity->usable - 1 / capacity->threads);
    /* It makes all waits meaningless, so it is worth fixing first however little it costs. */
    proposal->is_urgent =
        (double)(finder->summary->program_ns - finder->summary->serial_ns) >= finder->threshold_ns;
    proposal_submit(proposal, finder, "%.0f threads take turns on %.3g CPU%s. %s%s.",
                    capacity->threads, capacity->cpus, capacity->cpus == 1 ? "" : "s",
                    is_bound ? "They are bound there, while the machine has more. "
                    : capacity->crowding == CROWDED_BY_PROCESSES
                        ? "The other processes of this run need the rest. "
                        : "",
                    advice);
}

static bool is_beyond_quota(const struct capacity *capacity)
{
    return capacity->crowding == CROWDED_BY_QUOTA;
}

static void find_threads_beyond_quota(struct finder *finder)
{
    const struct process *process;
    const struct capacity *capacity = finder_busiest(finder, is_beyond_quota, &process);

    if (!capacity)
        return;

    g_autoptr(Proposal) proposal = propose_all(finder, CAUSE_QUOTA, BOUND_ESTIMATE, entry_region);
    g_autofree char *advice = advise_on_count(finder, proposal, process, capacity);
    proposal_submit(proposal, finder,
                    "%.0f threads share a CPU quota of %.3g, and use it up while they wait for one "
                    "another. %s, or raise the quota.",
                    capacity->threads, capacity->cpus, advice);
}

static bool is_on_one_core(const struct capacity *capacity)
{
    return capacity->small_team == CAUSE_ONE_CORE;
}

static void find_team_of_one_core(struct finder *finder)
{
    const struct process *process;
    const struct capacity *capacity = finder_busiest(finder, is_on_one_core, &process);

    if (!capacity)
        return;

    /* Nothing shows how well the regions would scale. */
    g_autoptr(Proposal) proposal = propose_all(finder, CAUSE_ONE_CORE, BOUND_AT_MOST, entry_region);
    g_autofree char *advice = advise_on_binding(finder, proposal, process);
    proposal_submit(proposal, finder,
                    "The process is bound to one core, so the runtime chose a team of %.0f, while "
                    "the machine has %.0f CPUs for it. %s.",
                    capacity->threads, capacity->larger_team, advice);
}

void find_crowding(struct finder *finder)
{
    find_too_many_threads(finder);
    find_threads_beyond_quota(finder);
    find_team_of_one_core(finder);
}
