/* Sleeping and I/O that hold up the program. The gain is that of not waiting at all. */
#include "findings/culprits.h"
#include "findings/finders/finders.h"
#include "profile/place.h"

static uint64_t blocked_cost(const struct findings *findings, const struct total *total)
{
    const struct profile *profile = findings->profile;
    uint32_t stack = profile_context(profile, total->context)->stack;

    /* Such as the runtime joining its workers at exit. */
    if (profile_frame(profile, profile_stack(profile, stack)->frame)->hidden &&
        !place_mpi_call(profile, stack))
        return 0;
    return findings_delay_ns(findings, total, STATE_BLOCKED);
}

void find_blocked(struct findings *findings)
{
    /* Without teams, nothing tells a thread that holds up the others from one that awaits them. */
    if (!findings->summary->openmp)
        return;

    g_autoptr(GArray) culprits = culprits_claim(findings, blocked_cost, CULPRITS_BY_LINE);
    for (guint i = 0; i < culprits->len; i++) {
        const struct culprit *culprit = &g_array_index(culprits, struct culprit, i);
        const char *call =
            culprit->callee ? place_function(findings->profile, culprit->callee) : "the kernel";
        g_autofree char *name = culprit_name(findings->profile, culprit);

        findings_add(findings, "blocked", culprit->place, culprit->wall_ns, "%s sleeps in %s %s",
                     name, call,
                     culprit->in_region
                         ? "inside a region, and holds up the team. Do less of it, or hand it to a "
                           "thread outside the team."
                         : "while no region is open. Do less of it, or overlap it with computing, "
                           "on a thread of its own.");
    }
}
