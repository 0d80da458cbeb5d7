/*
 * Explains the waiting in one region whose blame shows no cause:
 *
 *   stalled   the whole team waits
 *   absent    a thread of the team is not in the region yet
 *   uneven    a thread waits for one that does useful work
 *
 * The last is imbalance only as far as the work is unequal. A thread that was held up earlier, as
 * by a lock, also finishes late, and the wait for it belongs to what held it up.
 */
#pragma once

#include "findings/ledger/booking.h"

/* Thread time. */
struct team_time {
    double threads;
    double all_ns;
    double demands_ns[DEMANDS];
    double useful_ns;
    double own_ns[CAUSE_COUNT];
    double blamed_ns[CAUSE_COUNT]; /* waiting for a thread that is busy with that */
    double forks_ns;

    double stalled_ns;
    double absent_ns;
    double uneven_ns;
    double steady_ns;  /* what the threads' totals of useful work account for */
    double passing_ns; /* the constructs' uneven time beyond their own steady time */

    double queued_ns;         /* at barriers, wanting a CPU */
    double idle_queued_ns;    /* likewise, on the way to the region */
    double stolen_waiting_ns; /* spinning at barriers, on a CPU that a hypervisor had taken */
    double idle_lock_ns;      /* waiting for a lock while no teammate worked under it */
    double load_share;
    bool starts_threads;
    bool stalls_are_unseen; /* stalled_ns is only the waiting that the totals do not explain */
};

struct explained_waits {
    double late_ns;            /* of the absent time. The rest is of threads that were left out */
    double synchronising_part; /* of the stalled and the late time */
    double stalled_imbalance_part;
    double steady_part; /* of steady_ns, that is imbalance */
    double steady_jitter_part;
    double passing_imbalance_part; /* of passing_ns */
    double passing_jitter_part;
    double blame_kept[CAUSE_COUNT];   /* the part of blamed_ns that would go with its cause */
    double after_effect[CAUSE_COUNT]; /* later waiting, for each nanosecond of own_ns */
    double unexplained_ns;
};

struct explained_waits waits_explain(const struct team_time *team);
