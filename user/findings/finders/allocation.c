/* Time in the allocator. The change is not to call it there. */
#include "findings/activity/activity.h"
#include "findings/culprits.h"
#include "findings/finders/finders.h"
#include "profile/place.h"

/* Memory is often freed by a closing brace, so the line to change is one that allocates. */
static uint32_t allocating_line(const struct finder *finder, const struct proposal *proposal)
{
    g_autoptr(Tally) lines = tally_new();

    for (guint i = 0; i < proposal->change->len; i++) {
        const struct ledger_entry *entry = proposal_entry(proposal, finder, i);

        if (!place_frees_memory(finder->profile, entry->key.stack))
            tally_add(lines, entry_line(finder, &entry->key),
                      (uint64_t)finder_stake_ns(finder, entry));
    }
    return tally_largest(lines).id;
}

void find_allocation(struct finder *finder)
{
    g_autoptr(GArray) culprits =
        culprits_find(finder, CAUSE_ALLOCATION, NULL, CULPRITS_BY_FUNCTION);

    for (guint i = 0; i < culprits->len; i++) {
        const struct culprit *culprit = &g_array_index(culprits, struct culprit, i);
        g_autofree char *name = culprit_name(finder->profile, culprit);

        /* The code around the calls gets faster too, as its data can stay in registers. */
        culprit->proposal->bound = BOUND_AT_LEAST;
        if (!culprit->in_callees)
            culprit->proposal->place = allocating_line(finder, culprit->proposal);
        proposal_submit(
            culprit->proposal, finder,
            "%s%s this time allocating and freeing memory. Allocate once, outside the "
            "loop, and reuse it, with a buffer for each thread; or keep small arrays on the stack.",
            name, culprit->in_callees ? " and the functions that it calls spend" : " spends");
    }
}
