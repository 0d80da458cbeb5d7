/* Locks that threads queue for. The gain is that of never waiting for them. */
#include "analysis/finders.h"
#include "analysis/locks.h"
#include "analysis/place.h"
#include "base/format.h"

/* Below this, passing the lock from CPU to CPU costs more than what is done under it. */
#define SHORT_HOLD_NS 1000

struct cost {
    const struct lock_summary *row;
    uint64_t wall_ns;
    uint64_t holder_asleep_ns; /* of the waiting */
    bool deadlocked;
};

static struct cost *cost_of(const struct findings *findings, GHashTable *costs, uint32_t lock)
{
    if (!lock)
        return NULL;

    uint64_t key = lock_group_key(findings->profile, profile_lock(findings->profile, lock));
    return g_hash_table_lookup(costs, GSIZE_TO_POINTER(key));
}

static void add_totals(struct findings *findings, GHashTable *costs)
{
    const struct selection *selection = findings->summary->selection;

    for (guint i = 0; i < selection->totals->len; i++) {
        const struct total *total = selection_total(selection, i);
        const struct context *context = profile_context(findings->profile, total->context);
        struct cost *cost = cost_of(findings, costs, context->lock);

        if (!cost || findings->claimed[i])
            continue;
        findings->claimed[i] = true;
        if (context->measure == MEASURE_TIME)
            cost->wall_ns += findings_wall_ns(findings, total);
        else if (context->measure == MEASURE_BLAME && context->cause_state == STATE_BLOCKED)
            cost->holder_asleep_ns += total->amount;
    }
}

/* Without a team, the work is shared by those that run or wait; a sleeping holder is one more. */
static uint64_t gain_of(const struct findings *findings, const struct cost *cost)
{
    double wait_ns = (double)lock_wait_ns(cost->row);

    if (findings->summary->openmp || !cost->wall_ns)
        return cost->wall_ns;
    return (uint64_t)(wait_ns /
                      (wait_ns / (double)cost->wall_ns + (double)cost->holder_asleep_ns / wait_ns));
}

static const char *advice_for(const struct cost *cost)
{
    const struct lock *lock = &cost->row->lock;

    if (cost->deadlocked)
        return "It is part of a deadlock: take the locks in one order everywhere.";
    if (lock->kind == LOCK_ORDERED)
        return "Move work out of the ordered section, or collect the results and emit them after "
               "the loop.";
    if (lock->kind == LOCK_ATOMIC)
        return "No instruction can update this type, so all such updates share one lock. Use a "
               "reduction.";
    if (cost->holder_asleep_ns > lock_wait_ns(cost->row) / 2)
        return "The holder sleeps or does I/O: release the lock first.";
    if (lock->counts[COUNT_HOLD] < SHORT_HOLD_NS * (double)lock->counts[COUNT_ACQUISITIONS])
        return "It is held briefly but taken often: use a reduction or an atomic, or let each "
               "thread gather its updates.";
    if (lock->kind == LOCK_CRITICAL)
        return "Do less inside it, use a reduction, or give unrelated sections different names.";
    return "Do less while holding it, or split it so that threads mostly take different locks.";
}

static char *describe_holder(const struct profile *profile, const struct lock_summary *row)
{
    if (!row->holders->len)
        return g_strdup("");

    const struct share *holder = &g_array_index(row->holders, struct share, 0);
    const char *running = place_function(profile, g_array_index(row->running, struct share, 0).id);
    g_autofree char *place = place_text(profile, holder->id);
    if (row->evidence == HOLDERS_RUNNING)
        return g_strdup_printf(
            lock_is_inferred(row) ? "; its holder is not known, but the other threads mostly ran %s"
                                  : ", whose holder mostly ran %s",
            running);
    return g_strdup_printf(", %.0f%% of it for a holder that %s it in %s and mostly ran %s",
                           100 * (double)holder->amount / (double)MAX(lock_wait_ns(row), 1),
                           row->evidence == HOLDERS_RECORDED ? "took" : "likely took", place,
                           running);
}

static void add_finding(struct findings *findings, const struct cost *cost)
{
    const struct lock_summary *row = cost->row;
    const GArray *places = row->holders->len ? row->holders : row->waiters;
    g_autofree char *title = lock_title(findings->profile, &row->lock);
    g_autofree char *holder = describe_holder(findings->profile, row);

    findings_add(findings, "lock", g_array_index(places, struct share, 0).id,
                 gain_of(findings, cost), "Threads wait %s for %s%s. %s",
                 format_duration(lock_wait_ns(row)).text, title, holder, advice_for(cost));
}

void find_locks(struct findings *findings)
{
    g_autoptr(LocksSummary) summary = locks_summarize(findings->summary->selection, LOCKS_GROUPED);
    g_autofree struct cost *list = g_new0(struct cost, summary->locks->len);
    g_autoptr(GHashTable) costs = g_hash_table_new(NULL, NULL);
    const GArray *steps = profile_deadlock_steps(findings->profile);

    for (guint i = 0; i < summary->locks->len; i++) {
        list[i].row = lock_row(summary->locks, i);
        g_hash_table_insert(costs,
                            GSIZE_TO_POINTER(lock_group_key(findings->profile, &list[i].row->lock)),
                            &list[i]);
    }
    add_totals(findings, costs);
    for (guint i = 0; i < steps->len; i++) {
        struct cost *cost =
            cost_of(findings, costs, g_array_index(steps, struct deadlock_step, i).lock);

        if (cost)
            cost->deadlocked = true;
    }
    for (guint i = 0; i < summary->locks->len; i++) {
        if (list[i].row->waiters && gain_of(findings, &list[i]) >= findings_threshold_ns(findings))
            add_finding(findings, &list[i]);
    }
}
