/* Time that nothing in the program explains. The change is a machine that leaves it alone. */
#include "base/format.h"
#include "findings/finders/finders.h"
#include "query/conditions.h"

/* The casebook's sound programs lose up to a tenth so on a virtual machine that runs nothing else.
 */
#define LARGE_SHARE 0.15
/* Less is not mentioned: with a thread on every CPU, the recorder's own load takes 1 to 2%. */
#define NOTABLE_SHARE 0.03

void find_unexplained(struct finder *finder)
{
    g_autoptr(Proposal) proposal =
        propose_all(finder, CAUSE_UNEXPLAINED, BOUND_ESTIMATE, entry_region);
    const uint64_t *ns = finder->summary->states.ns;

    if (proposal->stake_ns <
        (finder->wants_candidates ? 2 * NOTABLE_SHARE : LARGE_SHARE) * finder->program_ns)
        return;

    g_autoptr(Conditions) conditions = conditions_new(finder->summary);
    g_autoptr(GString) known = g_string_new(NULL);
    double preempted = (double)ns[STATE_PREEMPTED] /
                       (double)MAX(ns[STATE_PREEMPTED] + ns[STATE_WORK] + ns[STATE_RUNTIME], 1);
    uint64_t collector_ns = finder->profile->recording.collector_cpu_ns;
    uint64_t queued_ns = 0;

    for (guint i = 0; i < finder->summary->regions->len; i++)
        queued_ns += g_array_index(finder->summary->regions, struct region_summary, i).queued_ns;
    if (preempted > NOTABLE_SHARE)
        g_string_append_printf(
            known, " Other load kept threads with work off their CPUs for %s of the time.",
            format_percent(preempted, 1).text);
    if (preempted > NOTABLE_SHARE && 2 * collector_ns > ns[STATE_PREEMPTED])
        g_string_append_printf(
            known,
            " That can be ompbpf itself, which used %s of CPU and weighs less in a longer run.",
            format_duration(collector_ns).text);
    if ((double)queued_ns > NOTABLE_SHARE * finder->program_ns)
        g_string_append_printf(known,
                               " Threads at barriers waited %s for a CPU, to wake up or to go on.",
                               format_duration(queued_ns).text);
    if (conditions_stolen_share(conditions) > NOTABLE_SHARE)
        g_string_append_printf(known, " A hypervisor stole %s of the time.",
                               format_percent(conditions_stolen_share(conditions), 1).text);
    proposal_submit(proposal, finder,
                    "Nothing in the program explains this time: its threads lacked a CPU, and "
                    "their teams waited for them.%s "
                    "Run it on CPUs of its own, or with fewer threads, and record again.",
                    known->str);
}
