#include "findings/finders/small_parts.h"

/*
 * A part that loses less than this of its own time is as good as they get: the casebook's sound
 * programs mostly lose up to 8% at their barriers on a virtual machine, whose CPUs differ in speed.
 */
#define TOLERATED_SHARE 0.1

/* By construct number: the wall time of all its entries, with the finder's threads. */
static double *wall_times(const struct finder *finder)
{
    double *walls_ns = g_new0(double, finder->ledger->construct_count);

    for (guint i = 0; i < finder->ledger->entries->len; i++) {
        const struct ledger_entry *entry = ledger_entry(finder->ledger, i);

        walls_ns[entry->construct_number] +=
            finder_stake_ns(finder, entry) +
            entry->useful_ns * finder->ledger->threads / finder->threads;
    }
    return walls_ns;
}

static bool is_tolerated(const struct finder *finder, const struct proposal *proposal,
                         const double *walls_ns)
{
    g_autoptr(GHashTable) constructs = g_hash_table_new(NULL, NULL);
    double own_ns = 0;

    for (guint i = 0; i < proposal->change->len; i++) {
        uint32_t number = proposal_entry(proposal, finder, i)->construct_number;

        own_ns += g_hash_table_add(constructs, GUINT_TO_POINTER(number)) ? walls_ns[number] : 0;
    }
    return proposal->stake_ns <= TOLERATED_SHARE * own_ns && !finder->wants_candidates;
}

void submit_parts(struct finder *finder, const GPtrArray *proposals, const char *noun,
                  part_describer *describe)
{
    g_autofree double *walls_ns = wall_times(finder);
    g_autofree char *worst_text = NULL;
    struct proposal *together = NULL;
    unsigned count = 0;

    for (guint i = 0; i < proposals->len; i++) {
        struct proposal *proposal = proposals->pdata[i];

        if (!proposal_entry(proposal, finder, 0)->key.region ||
            is_tolerated(finder, proposal, walls_ns))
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
