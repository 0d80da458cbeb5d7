/*
 * Turns the ledger into the wall time of a run that differs from the recorded one. Each construct
 * takes
 *
 *     what stays + max(what shrinks x recorded threads / threads, its longest indivisible part)
 *
 * With other than the recorded threads this is a best case: work is taken to cost the same on any
 * number of threads, and barriers too.
 */
#pragma once

#include "findings/ledger/ledger.h"

/* change lists the entries (guint) whose causes are removed, or is NULL. */
double model_predict_ns(const struct ledger *ledger, const GArray *change, double threads);

/* No less than what removing this entry's cause can gain. For choosing changes, and their places.
 */
double model_stake_ns(const struct ledger *ledger, const struct ledger_entry *entry,
                      double threads);

struct projected_run {
    uint32_t threads;
    double wall_ns;
};

/*
 * A new array of struct projected_run: the recorded team, the powers of two above it, and one of
 * `threads` unless that is 0. It is empty if the program has no OpenMP threads.
 */
GArray *model_project(const struct ledger *ledger, uint32_t threads);
