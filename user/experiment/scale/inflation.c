#include "experiment/scale/inflation.h"

#include <math.h>

#include "experiment/scale/inflation_causes.h"
#include "findings/proposal.h"
#include "profile/place.h"

/* A CPU's clock alone is up to this much slower when all cores are busy. */
#define LEAST_INFLATION 1.15

struct comparison {
    struct findings *findings;
    struct profile *profile;
    const struct scaled_team *small;
    const struct scaled_team *large;
};

static double extreme_work_ns(const struct scaled_team *team, const char *construct,
                              double (*extreme)(double, double))
{
    double ns = NAN;

    for (guint i = 0; i < team->runs->len; i++)
        ns = extreme(
            ns, work_at(((struct measured_run *)team->runs->pdata[i])->construct_work, construct));
    return ns;
}

/* The wall time that the large team would gain without the growth, or 0 if that could be noise. */
static double growth_ns(const struct comparison *comparison, const char *construct)
{
    double before_ns = work_at(comparison->small->typical->construct_work, construct);
    double after_ns = work_at(comparison->large->typical->construct_work, construct);
    double period_ns = (double)recording_period_ns(&comparison->profile->recording);
    bool is_in_every_run = extreme_work_ns(comparison->large, construct, fmin) >
                           extreme_work_ns(comparison->small, construct, fmax);

    if (!is_in_every_run || after_ns < LEAST_INFLATION * before_ns ||
        after_ns - before_ns < 2 * sqrt((after_ns + before_ns) * period_ns))
        return 0;
    return (after_ns - before_ns) / comparison->findings->ledger->threads;
}

static void add_grown_lines(const struct comparison *comparison, struct proposal *proposal,
                            const char *construct)
{
    const struct selection *selection = comparison->findings->ledger->summary->selection;
    g_autofree char *prefix = g_strconcat(construct, "\n", NULL);

    for (guint i = 0; i < selection->totals->len; i++) {
        const struct total *total = selection_total(selection, i);
        const struct context *context = profile_context(comparison->profile, total->context);
        g_autofree char *key = line_key(comparison->profile, context);

        if (!key || !g_str_has_prefix(key, prefix))
            continue;

        double kept = work_at(comparison->small->typical->line_work, key) /
                      MAX(work_at(comparison->large->typical->line_work, key), 1);
        if (kept * LEAST_INFLATION < 1)
            tally_add(proposal->places, place_of_stack(comparison->profile, context->stack),
                      (uint64_t)((double)total->amount * (1 - kept)));
    }
}

static void add_finding(const struct comparison *comparison, uint32_t construct, const char *key,
                        double gain_ns)
{
    g_autoptr(Proposal) proposal = proposal_new(CAUSE_INFLATION, BOUND_ESTIMATE);
    double before_ns = work_at(comparison->small->typical->construct_work, key);
    double inflation = work_at(comparison->large->typical->construct_work, key) / MAX(before_ns, 1);
    g_autofree char *cause =
        inflation_cause(comparison->findings->ledger->summary, construct, inflation,
                        (double)comparison->large->threads / comparison->small->threads);
    g_autofree char *growth = before_ns > 0 ? g_strdup_printf("takes %.2g times as long", inflation)
                                            : g_strdup("takes many times as long");

    proposal->place = construct;
    add_grown_lines(comparison, proposal, key);
    findings_add(comparison->findings,
                 proposal_finding(
                     proposal, comparison->profile, gain_ns, comparison->findings->wall_ns,
                     g_strdup_printf(
                         "Summed over the threads, this work %s with %u threads as with %u. %s",
                         growth, comparison->large->threads, comparison->small->threads, cause)));
}

static bool has_inflation_at(const struct findings *findings, const struct finding *sharing)
{
    const struct ledger *ledger = findings->ledger;

    for (guint i = 0; i < ledger->entries->len; i++) {
        const struct ledger_key *key = &ledger_entry(ledger, i)->key;

        for (guint j = 0; key->cause == CAUSE_SHARING && key->subject == sharing->place &&
                          j < findings->list->len;
             j++) {
            const struct finding *finding = finding_at(findings->list, j);

            if (finding->cause == CAUSE_INFLATION &&
                finding->place == (key->construct ?: key->region))
                return true;
        }
    }
    return false;
}

static void settle_sharing(struct findings *findings, GArray *list, GPtrArray *notes)
{
    for (guint i = list->len; i-- > 0;) {
        const struct finding *finding = finding_at(list, i);
        g_autofree char *place = place_text(findings->ledger->summary->profile, finding->place);

        if (finding->cause != CAUSE_SHARING)
            continue;
        if (list == findings->list && !has_inflation_at(findings, finding))
            g_ptr_array_add(notes,
                            g_strdup_printf("Threads share a cache line at %s, but the work there "
                                            "does not grow with the team, so that costs little.",
                                            place));
        g_array_remove_index(list, i);
    }
}

void find_inflation(struct findings *findings, const struct scaled_team *small,
                    const struct scaled_team *large, GPtrArray *notes)
{
    const struct ledger *ledger = findings->ledger;
    struct comparison comparison = {findings, ledger->summary->profile, small, large};
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (guint i = 0; i < ledger->entries->len; i++) {
        const struct ledger_entry *entry = ledger_entry(ledger, i);
        uint32_t construct = entry->key.construct ?: entry->key.region;
        g_autofree char *key = place_text(comparison.profile, construct);

        if (!construct || (entry->useful_ns <= 0 && entry->key.cause != CAUSE_SHARING) ||
            !g_hash_table_add(seen, g_strdup(key)))
            continue;

        double gain_ns = growth_ns(&comparison, key);
        if (gain_ns >= findings->threshold_ns)
            add_finding(&comparison, construct, key, gain_ns);
    }
    settle_sharing(findings, findings->list, notes);
    settle_sharing(findings, findings->candidates, notes);
}
