/*
 * Where the wall time went: useful work, and then each loss with its cause and place.
 *
 *     wall time = useful work / threads + the sum of the losses
 *
 * Each tick of each thread goes to one entry, so gains that are made of entries cannot overlap or
 * exceed the run. docs/internals/findings.md gives the rules.
 */
#pragma once

#include "findings/activity/lock_groups.h"
#include "findings/cause.h"
#include "findings/ledger/capacity.h"

#define UNEVEN_TASKS 1

struct ledger_key {
    uint32_t cause;
    uint32_t region;
    uint32_t construct;
    uint32_t stack; /* of the code that is at fault, or 0 */
    /* The first lock of a group, the place of a shared access, a late rank, or UNEVEN_TASKS. */
    uint32_t subject;
    uint32_t stays; /* whether it takes as long with any number of threads */
};

/* Wall time, as a mean over the processes that ran side by side. */
struct ledger_entry {
    struct ledger_key key;
    uint32_t construct_number; /* dense, for the key's region and construct */
    double lost_ns;
    double useful_ns;
    double indivisible_ns; /* its construct takes at least this long, with any number of threads */
};

struct ledger {
    const struct summary *summary;
    GArray *entries;             /* struct ledger_entry */
    struct capacity *capacities; /* by process; all zeros for one that does not count */
    struct lock_groups *locks;
    uint32_t construct_count;
    double threads; /* that could run at once, in the process that stands for the run */
};

/* Borrows summary. NULL under a thread filter, as wall time is a matter of the whole team. */
struct ledger *ledger_new(const struct summary *summary);
void ledger_free(struct ledger *ledger);
typedef struct ledger Ledger;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ledger, ledger_free)

struct loss {
    const char *kind;
    double ns;
};

/* A new array of struct loss, largest first. With the useful time they add up to the wall time. */
GArray *ledger_losses(const struct ledger *ledger);
double ledger_useful_ns(const struct ledger *ledger);

static inline struct ledger_entry *ledger_entry(const struct ledger *ledger, guint index)
{
    return &g_array_index(ledger->entries, struct ledger_entry, index);
}
