/* Sleeping and I/O that hold up the program. The change is not to wait at all. */
#include "findings/culprits.h"
#include "findings/finders/finders.h"
#include "profile/place.h"

void find_blocked(struct finder *finder)
{
    /*
     * Without teams, nothing tells a thread that holds up the others from one that awaits them. But
     * a script that runs by itself has its main thread for a guide.
     */
    if (!finder->summary->openmp &&
        !(place_has_python(finder->profile) && finder->profile->processes->len == 1))
        return;

    g_autoptr(GArray) culprits = culprits_find(finder, CAUSE_BLOCKED, NULL, CULPRITS_BY_LINE);
    for (guint i = 0; i < culprits->len; i++) {
        const struct culprit *culprit = &g_array_index(culprits, struct culprit, i);
        const char *call =
            culprit->callee ? place_function(finder->profile, culprit->callee) : "the kernel";
        g_autofree char *name = culprit_name(finder->profile, culprit);

        proposal_submit(
            culprit->proposal, finder, "%s sleeps in %s %s", name, call,
            culprit->in_region
                ? "inside a region, and holds up the team. Do less of it, or hand it to a "
                  "thread outside the team."
                : "while no region is open. Do less of it, or overlap it with computing, "
                  "on a thread of its own.");
    }
}
