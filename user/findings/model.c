#include "findings/model.h"

#include <math.h>

/* The projection goes up to this, or else to twice the recorded team. */
#define LARGE_TEAM 256

struct construct_cost {
    double staying_ns;
    double shrinking_ns;
    double indivisible_ns;
    double recorded_ns; /* of all that shrinks, with nothing changed */
};

static double unchanged_ns(const struct ledger *ledger, const struct ledger_entry *entry,
                           double threads)
{
    bool is_waiting = entry->key.cause == CAUSE_IMBALANCE || entry->key.cause == CAUSE_LOCK;
    /* In a smaller team there are fewer threads to wait, and in a team of one there are none. */
    double waiters =
        is_waiting && threads < ledger->threads ? (threads - 1) / (ledger->threads - 1) : 1;

    if (entry->key.stays)
        return entry->lost_ns + entry->useful_ns;
    return (entry->lost_ns * waiters + entry->useful_ns) * ledger->threads / threads;
}

static double changed_ns(const struct ledger *ledger, const struct ledger_entry *entry,
                         double threads)
{
    /* Another size of team is that change already. */
    if (threads != ledger->threads &&
        (entry->key.cause == CAUSE_TEAM_OF_ONE || entry->key.cause == CAUSE_ONE_CORE))
        return unchanged_ns(ledger, entry, threads);
    return entry->useful_ns * ledger->threads / threads;
}

static void add_entry(const struct ledger *ledger, struct construct_cost *cost,
                      const struct ledger_entry *entry, bool is_changed, double threads)
{
    cost->recorded_ns += entry->key.stays ? 0 : entry->lost_ns + entry->useful_ns;
    if (is_changed) {
        cost->shrinking_ns += changed_ns(ledger, entry, threads);
        return;
    }
    *(entry->key.stays ? &cost->staying_ns : &cost->shrinking_ns) +=
        unchanged_ns(ledger, entry, threads);
    cost->indivisible_ns = MAX(cost->indivisible_ns, entry->indivisible_ns);
}

double model_predict_ns(const struct ledger *ledger, const GArray *change, double threads)
{
    g_autofree bool *is_changed = g_new0(bool, ledger->entries->len);
    g_autofree struct construct_cost *costs =
        g_new0(struct construct_cost, ledger->construct_count);
    double wall_ns = 0;

    for (guint i = 0; change && i < change->len; i++)
        is_changed[g_array_index(change, guint, i)] = true;
    for (guint i = 0; i < ledger->entries->len; i++) {
        const struct ledger_entry *entry = ledger_entry(ledger, i);

        add_entry(ledger, &costs[entry->construct_number], entry, is_changed[i], threads);
    }
    for (const struct construct_cost *cost = costs; cost < costs + ledger->construct_count; cost++)
        wall_ns += cost->staying_ns +
                   MAX(cost->shrinking_ns, MIN(cost->indivisible_ns, cost->recorded_ns));
    return wall_ns;
}

double model_stake_ns(const struct ledger *ledger, const struct ledger_entry *entry, double threads)
{
    /* At the recorded size, all that an indivisible part costs has been seen as waiting. */
    double unseen_ns = entry->indivisible_ns * MAX(1 - ledger->threads / threads, 0);

    return unchanged_ns(ledger, entry, threads) - changed_ns(ledger, entry, threads) + unseen_ns;
}

static int by_threads(const void *left, const void *right)
{
    return largest_first(((const struct projected_run *)right)->threads,
                         ((const struct projected_run *)left)->threads);
}

static void add_run(GArray *runs, const struct ledger *ledger, double threads)
{
    struct projected_run run = {(uint32_t)round(threads), model_predict_ns(ledger, NULL, threads)};

    for (guint i = 0; i < runs->len; i++) {
        if (g_array_index(runs, struct projected_run, i).threads == run.threads)
            return;
    }
    g_array_append_val(runs, run);
}

GArray *model_project(const struct ledger *ledger, uint32_t threads)
{
    GArray *runs = g_array_new(FALSE, FALSE, sizeof(struct projected_run));

    if (!ledger->summary->openmp)
        return runs;
    add_run(runs, ledger, ledger->threads);
    for (uint64_t size = 2; (double)size <= MAX(LARGE_TEAM, 2 * ledger->threads); size *= 2) {
        if ((double)size > ledger->threads)
            add_run(runs, ledger, (double)size);
    }
    if (threads)
        add_run(runs, ledger, threads);
    g_array_sort(runs, by_threads);
    return runs;
}
