#include "findings/finders/small_parts.h"

/*
 * A part that loses less than this of its own time is as good as they get: the casebook's sound
 * programs lose up to 8% at their barriers on a virtual machine, as its CPUs differ in speed.
 */
#define TOLERATED_SHARE 0.1

/* By group: the wall time of all its entries, with the finder's threads. */
static struct tally *wall_times(const struct finder *finder, entry_place *group)
{
    struct tally *walls = tally_new();

    for (guint i = 0; i < finder->ledger->entries->len; i++) {
        const struct ledger_entry *entry = ledger_entry(finder->ledger, i);

        tally_add(walls, group(finder, &entry->key),
                  (uint64_t)(finder_stake_ns(finder, entry) +
                             entry->useful_ns * finder->ledger->threads / finder->threads));
    }
    return walls;
}

void submit_parts(struct finder *finder, const GPtrArray *proposals, entry_place *group,
                  const char *noun, part_describer *describe)
{
    g_autoptr(Tally) walls = wall_times(finder, group);
    g_autofree char *worst_text = NULL;
    struct proposal *together = NULL;
    unsigned count = 0;

    for (guint i = 0; i < proposals->len; i++) {
        struct proposal *proposal = proposals->pdata[i];
        uint32_t part = group(finder, &proposal_entry(proposal, finder, 0)->key);

        if (!part || (proposal->stake_ns <= TOLERATED_SHARE * (double)tally_get(walls, part) &&
                      !finder->wants_candidates))
            continue;
        if (proposal->stake_ns >= finder->threshold_ns) {
            g_autofree char *text = describe(finder, proposal);

            proposal_submit(proposal, finder, "%s", text);
        } else if (!count++) {
            together = proposal;
            worst_text = describe(finder, proposal);
        } else {
            proposal_merge(together, proposal);
        }
    }
    if (together)
        proposal_submit(together, finder,
                        "The gain is that of %u %s together, of which this is the worst. %s", count,
                        noun, worst_text);
}
