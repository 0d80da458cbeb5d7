#include "findings/evidence.h"

#include "findings/activity/activity.h"

/* What a finding's entries name. */
struct subjects {
    GHashTable *stacks;
    GHashTable *parts; /* constructs, or regions, of the entries that have no stack */
    bool is_blame;
    bool is_work; /* that too few threads share */
};

static bool has(GHashTable *set, uint32_t id)
{
    return id && g_hash_table_contains(set, GUINT_TO_POINTER(id));
}

static struct subjects subjects_of(const struct ledger *ledger, const struct finding *finding)
{
    struct subjects subjects = {.stacks = g_hash_table_new(NULL, NULL),
                                .parts = g_hash_table_new(NULL, NULL)};
    enum cause cause = finding->cause;

    for (guint i = 0; i < finding->change->len; i++) {
        const struct ledger_entry *entry =
            ledger_entry(ledger, g_array_index(finding->change, guint, i));
        const struct ledger_key *key = &entry->key;

        if (entry->lost_ns > 0 || entry->indivisible_ns > 0)
            g_hash_table_add(key->stack ? subjects.stacks : subjects.parts,
                             GUINT_TO_POINTER(key->stack ?: key->construct ?: key->region));
    }
    subjects.is_blame = (cause == CAUSE_IMBALANCE || cause == CAUSE_LATE_RANK) &&
                        g_hash_table_size(subjects.stacks);
    subjects.is_work = cause == CAUSE_SERIAL || cause == CAUSE_TEAM_OF_ONE ||
                       cause == CAUSE_ONE_CORE || cause == CAUSE_IMBALANCE;
    return subjects;
}

static bool is_evidence(const struct subjects *subjects, enum cause cause,
                        struct activities *activities, const struct context *context)
{
    bool is_in_part =
        has(subjects->parts, context->construct) || has(subjects->parts, context->region);

    if (context->measure != (subjects->is_blame ? MEASURE_BLAME : MEASURE_TIME))
        return false;
    if (subjects->is_blame)
        return has(subjects->stacks, context->stack) && context->state != STATE_LOCK &&
               (cause == CAUSE_LATE_RANK) == !!(context->flags & CONTEXT_OTHER_RANK);
    if (!has(subjects->stacks, context->stack))
        return is_in_part && (subjects->is_work ? context->state == STATE_WORK
                              : cause == CAUSE_LOCK
                                  ? context->state == STATE_LOCK
                                  : context->state != STATE_WORK && context->state != STATE_LOCK);
    if (context->state != STATE_WORK)
        return !subjects->is_work;

    /* One stack can be seen both at plain work and at what the finding is about. */
    double part = activity_of(activities, context).part;
    return subjects->is_work ? part < 1 : part > 0 || cause == CAUSE_RIVAL_POOL;
}

struct evidence_sets evidence_find(const struct findings *findings, const struct profile *profile)
{
    const GArray *list = findings->list->len ? findings->list : findings->candidates;
    uint32_t context_count = profile_context_count(profile);
    struct evidence_sets sets = {g_new0(uint32_t, context_count), 0};

    if (!list->len)
        return sets;

    const struct ledger *ledger = findings->ledger;
    struct activities *activities = activities_new(ledger->summary->selection, ledger->locks);
    for (guint i = 0; i < MIN(list->len, MOST_EVIDENCE_SETS); i++) {
        struct subjects subjects = subjects_of(ledger, finding_at(list, i));

        sets.of_blame |= (uint32_t)subjects.is_blame << i;
        for (uint32_t id = 1; id < context_count; id++)
            sets.by_context[id] |= (uint32_t)is_evidence(&subjects, finding_at(list, i)->cause,
                                                         activities, profile_context(profile, id))
                                   << i;
        g_hash_table_unref(subjects.stacks);
        g_hash_table_unref(subjects.parts);
    }
    activities_free(activities);
    return sets;
}
