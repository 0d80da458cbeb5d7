/* Where each region's wall time went, by what its threads did and whom they waited for. */
#pragma once

#include "findings/finder_tools.h"

/* All in wall time, as findings_wall_ns() gives it. Claimed waits and runtime are left out. */
struct region_ledger {
    const struct region_summary *region;
    uint32_t team_size;
    double wall_ns;
    double work_ns;
    double task_work_ns; /* the part of that in tasks */
    double runtime_ns;   /* in the runtime, or waiting for a thread that is */
    double stalled_ns;   /* the whole team waits */
    double uneven_ns;    /* waiting for a thread that works */
    double left_out_ns;  /* idle, as the team is smaller than the pool */
    double absent_ns;    /* idle while the team works, though there is usually room */
    double preempted_ns; /* preempted, or waiting for a thread that is */
    double echo_ns;      /* waiting that threads which were held up can have caused afterwards */
    double stolen_ns;    /* the part of the work that was steal time */
    double most_stolen;  /* the largest such share of any one thread's */
    struct tally *stragglers; /* uneven_ns by function */
};

struct region_ledgers {
    struct region_ledger *rows; /* in the order of the summary's regions */
    guint count;

    /* Wall time that belongs to some region, with no telling which. */
    double forking_ns;     /* the primary thread is in the runtime, just outside a region */
    double stalled_ns;     /* idle while the team waits, for these very workers */
    double idle_queued_ns; /* idle and wanting a CPU */
    double waking_ns;      /* switching_ns, as wall time */

    /* Thread time at barriers, idle or in the runtime, as a mean over processes. */
    double runnable_ns;  /* wanting a CPU */
    double switching_ns; /* in the kernel, waking others or going to sleep */
};

struct region_ledgers *region_ledgers_new(const struct findings *findings);
void region_ledgers_free(struct region_ledgers *ledgers);
typedef struct region_ledgers RegionLedgers;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RegionLedgers, region_ledgers_free)
