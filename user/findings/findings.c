#include "findings/findings.h"

#include "findings/finders/finders.h"
#include "findings/model.h"

/* What is worth a user's time, and what is still worth a mention, as shares of the run. */
#define FINDING_SHARE 0.05
#define CANDIDATE_SHARE 0.005
/* The sampling error is two square roots of the ticks: half of the first, and all of the second. */
#define FINDING_TICKS 16
#define CANDIDATE_TICKS 4
#define MOST_CANDIDATES 3

/* clang-format off */
static void (*const finders[])(struct finder *finder) = {
    find_allocation,
    find_blocked,
    find_crowding,
    find_granularity,
    find_imbalance,
    find_kernel,
    find_locks,
    find_mpi_calls,
    find_serial,
    find_settings,
    find_sharing,
    find_tls,
    find_unexplained,
};
/* clang-format on */

const char *bound_name(enum bound bound)
{
    return (const char *const[]){"estimate", "at_least", "at_most"}[bound];
}

const char *bound_words(enum bound bound)
{
    return (const char *const[]){"about", "at least", "at most"}[bound];
}

static void clear_finding(void *data)
{
    struct finding *finding = data;

    g_array_unref(finding->places);
    g_array_unref(finding->settings);
    g_array_unref(finding->change);
    g_free(finding->text);
}

static GArray *new_list(void)
{
    GArray *list = g_array_new(FALSE, FALSE, sizeof(struct finding));

    g_array_set_clear_func(list, clear_finding);
    return list;
}

static int by_urgency(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;

    return largest_first(a->cause == CAUSE_DEADLOCK, b->cause == CAUSE_DEADLOCK)
               ?: largest_first(a->gain_ns, b->gain_ns);
}

static void run_finders(struct finder *finder, GArray *found, double share, unsigned ticks)
{
    double period_ns = (double)recording_period_ns(&finder->profile->recording);
    /* A shorter run with more threads rests on the same ticks. */
    double shortened = MIN(finder->program_ns / MAX((double)finder->summary->program_ns, 1), 1);

    finder->found = found;
    finder->threshold_ns = MAX(share * finder->program_ns, ticks * period_ns * shortened);
    for (size_t i = 0; i < G_N_ELEMENTS(finders); i++)
        finders[i](finder);
    g_array_sort(found, by_urgency);
}

static double outside_ns(const struct ledger *ledger)
{
    double ns = 0;

    for (guint i = 0; i < ledger->entries->len; i++)
        ns += ledger_entry(ledger, i)->key.cause == CAUSE_OUTSIDE ? ledger_entry(ledger, i)->lost_ns
                                                                  : 0;
    return ns;
}

struct findings *findings_new(const struct summary *summary, uint32_t threads)
{
    struct findings *findings = g_new(struct findings, 1);
    struct ledger *ledger = ledger_new(summary);

    *findings = (struct findings){ledger, threads, 0, 0, new_list(), new_list()};
    if (!ledger || !summary->program_ns)
        return findings;

    struct finder finder = {.ledger = ledger,
                            .summary = summary,
                            .profile = summary->profile,
                            .threads = threads ?: ledger->threads};
    finder.wall_ns = model_predict_ns(ledger, NULL, finder.threads);
    findings->wall_ns = finder.program_ns = finder.wall_ns - outside_ns(ledger);
    run_finders(&finder, findings->list, FINDING_SHARE, FINDING_TICKS);
    findings->threshold_ns = finder.threshold_ns;
    finder.wants_candidates = true;
    if (!findings->list->len)
        run_finders(&finder, findings->candidates, CANDIDATE_SHARE, CANDIDATE_TICKS);
    g_array_set_size(findings->candidates, MIN(findings->candidates->len, MOST_CANDIDATES));
    return findings;
}

void findings_add(struct findings *findings, struct finding finding)
{
    g_array_append_val(findings->list, finding);
    g_array_sort(findings->list, by_urgency);
}

void findings_free(struct findings *findings)
{
    if (!findings)
        return;
    ledger_free(findings->ledger);
    g_array_unref(findings->list);
    g_array_unref(findings->candidates);
    g_free(findings);
}
