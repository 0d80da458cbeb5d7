/* Work that leaves threads idle. The change is to share it evenly among all of them. */
#include "findings/culprits.h"
#include "findings/finders/finders.h"
#include "profile/place.h"

static bool is_outside_regions(G_GNUC_UNUSED const struct finder *finder,
                               const struct ledger_key *key)
{
    return !key->region;
}

static char *describe(const struct profile *profile, const struct culprit *culprit)
{
    g_autofree char *function = culprit_name(profile, culprit);

    if (culprit->in_callees)
        return g_strdup_printf("many small functions under %s", function);
    if (culprit->callee)
        return g_strdup_printf("%s, mostly in %s,", function,
                               place_function(profile, culprit->callee));
    return g_steal_pointer(&function);
}

static void find_serial_code(struct finder *finder)
{
    g_autoptr(GArray) culprits =
        culprits_find(finder, CAUSE_SERIAL, is_outside_regions, CULPRITS_BY_FUNCTION);

    for (guint i = 0; i < culprits->len; i++) {
        const struct culprit *culprit = &g_array_index(culprits, struct culprit, i);
        g_autofree char *code = describe(finder->profile, culprit);

        proposal_submit(
            culprit->proposal, finder,
            "One thread runs %s outside any region. Share it among the team, or do less "
            "of it.",
            code);
    }
}

static uint32_t narrow_part(const struct finder *finder, const struct ledger_key *key)
{
    return key->region ? entry_construct(finder, key) : 0;
}

static void find_narrow_parts(struct finder *finder)
{
    g_autoptr(GPtrArray) proposals =
        propose_each(finder, CAUSE_SERIAL, CAUSE_SERIAL, narrow_part, narrow_part);

    for (guint i = 0; i < proposals->len; i++) {
        const struct ledger_key *key = &proposal_entry(proposals->pdata[i], finder, 0)->key;

        if (key->region)
            proposal_submit(
                proposals->pdata[i], finder, "%s",
                key->construct ? "One thread runs this `single` while the others wait. Share its "
                                 "work among the team, or add "
                                 "`nowait` and give them other work meanwhile."
                               : "This region's team leaves other threads idle. Check its `if` and "
                                 "`num_threads` clauses, and calls to omp_set_num_threads().");
    }
}

static void find_no_regions(struct finder *finder)
{
    /* Nothing shows how much of the work can be shared. */
    g_autoptr(Proposal) proposal = propose_all(finder, CAUSE_SERIAL, BOUND_AT_MOST, entry_line);

    proposal_submit(
        proposal, finder,
        "No parallel region was opened, so one thread did the work that %.0f could share. If the "
        "code has "
        "OpenMP directives, compile it with -fopenmp: it is not enough to link with it. "
        "If it has none, start with the loop at this line.",
        finder->threads);
}

static void find_teams_of_one(struct finder *finder)
{
    /* Nothing shows how well the regions would scale. */
    g_autoptr(Proposal) proposal =
        propose_all(finder, CAUSE_TEAM_OF_ONE, BOUND_AT_MOST, entry_region);

    proposal_submit(proposal, finder,
                    "Every region ran on one thread, though the settings and the CPUs allow more. "
                    "Check the `if` and "
                    "`num_threads` clauses, calls to omp_set_num_threads(), and the program's own "
                    "option for threads.");
}

void find_serial(struct finder *finder)
{
    if (!finder->summary->openmp && !place_has_python(finder->profile)) {
        find_no_regions(finder);
        return;
    }
    find_serial_code(finder);
    find_narrow_parts(finder);
    find_teams_of_one(finder);
}
