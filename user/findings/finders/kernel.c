/* Work in kernel mode. The change is not to enter the kernel there. */
#include "findings/activity/activity.h"
#include "findings/activity/kernel_work.h"
#include "findings/culprits.h"
#include "findings/finders/finders.h"
#include "findings/ledger/run_settings.h"
#include "profile/place.h"
#include "query/conditions.h"

/* The largest that every glibc reads, as it takes these values as an int. */
#define NEVER_TRIM "2000000000"

static bool repeats_faults(const struct capacity *capacity)
{
    return capacity->repeated_share > 0;
}

/* Whether it is free() that gives the memory back, and not the program's own munmap(). */
static bool is_given_back_by_allocator(const struct finder *finder, const struct proposal *proposal)
{
    double balance_ns = 0;

    for (guint i = 0; i < proposal->change->len; i++) {
        const struct ledger_entry *entry = proposal_entry(proposal, finder, i);
        const char *callee =
            place_function(finder->profile, place_callee(finder->profile, entry->key.stack));

        if (kernel_gives_memory_back(finder->profile, entry->key.stack))
            balance_ns +=
                place_frees_memory(finder->profile, entry->key.stack) ||
                        !(g_str_has_suffix(callee, "munmap") || g_str_has_suffix(callee, "madvise"))
                    ? entry->lost_ns
                    : -entry->lost_ns;
    }
    return balance_ns > 0;
}

/* One setting cures these wherever they land, so they are one finding. */
static void find_repeated_faults(struct finder *finder)
{
    g_autoptr(Proposal) proposal =
        propose_all(finder, CAUSE_REPEATED_FAULTS, BOUND_ESTIMATE, entry_line);
    const struct process *process;

    if (!finder_busiest(finder, repeats_faults, &process))
        return;

    g_autoptr(GTree) settings = process_settings(finder->profile, process);
    bool can_be_set = finder->profile->recording.sampler == SAMPLER_PERF ||
                      is_given_back_by_allocator(finder, proposal);
    if (can_be_set && g_strcmp0(setting_value(settings, "MALLOC_TRIM_THRESHOLD_"), NEVER_TRIM))
        proposal_set(proposal, "MALLOC_TRIM_THRESHOLD_", NEVER_TRIM);
    if (can_be_set && g_strcmp0(setting_value(settings, "MALLOC_MMAP_MAX_"), "0"))
        proposal_set(proposal, "MALLOC_MMAP_MAX_", "0");

    g_autofree char *advice = proposal_settings_text(proposal);
    proposal_submit(proposal, finder,
                    "Memory is given back to the kernel, and then faulted in again: that is %.0f%% "
                    "of the page faults. %s%s",
                    100 * (double)process->repeated_faults / (double)process->page_faults, advice,
                    *advice ? ", so that glibc keeps it; or allocate the buffers once."
                            : "Allocate the buffers once, and keep them.");
}

static void find_first_touches(struct finder *finder)
{
    /* Every page that is used has to be cleared once, and the stacks do not show which are needed.
     */
    g_autoptr(Proposal) proposal =
        propose_all(finder, CAUSE_FIRST_TOUCH, BOUND_AT_MOST, entry_line);
    const struct process *process = summary_leading_process(finder->summary);
    double serial_ns = 0;

    if (proposal->stake_ns < finder->threshold_ns)
        return;
    for (guint i = 0; i < proposal->change->len; i++) {
        const struct ledger_entry *entry = proposal_entry(proposal, finder, i);

        serial_ns += entry->key.region ? 0 : finder_stake_ns(finder, entry);
    }

    g_autoptr(GArray) nodes = cpu_groups(finder->profile, process->host_nodes);
    bool is_serial = serial_ns > proposal->stake_ns / 2 && finder->threads > 1;
    g_autofree char *on_nodes =
        is_serial && nodes->len > 1
            ? g_strdup_printf(" A serial first touch also puts all of it on one of the %u NUMA "
                              "nodes, which slows the regions that use it.",
                              nodes->len)
            : g_strdup("");
    proposal_submit(
        proposal, finder, "%s%s %s",
        process->page_faults
            ? "The kernel is busy with page faults, as memory is touched for the first time."
            : "The kernel is busy with page faults. The profile does not show whether they are "
              "first touches.",
        on_nodes,
        is_serial ? "Touch it first in a parallel loop, with the schedule of the loops that use "
                    "it, or use less memory."
                  : "Use less memory, or ask for huge pages with madvise(MADV_HUGEPAGE).");
}

static void find_system_calls(struct finder *finder)
{
    g_autoptr(GArray) culprits = culprits_find(finder, CAUSE_SYSTEM_CALLS, NULL, CULPRITS_BY_LINE);

    for (guint i = 0; i < culprits->len; i++) {
        const struct culprit *culprit = &g_array_index(culprits, struct culprit, i);

        proposal_submit(
            culprit->proposal, finder,
            "The kernel is busy on behalf of %s. Make fewer system calls, with more data "
            "in each, or move less data.",
            culprit->callee ? place_function(finder->profile, culprit->callee) : "this line");
    }
}

void find_kernel(struct finder *finder)
{
    find_repeated_faults(finder);
    find_first_touches(finder);
    find_system_calls(finder);
}
