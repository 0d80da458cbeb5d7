/* Time by parallel region. A nested region's time is its own, not its parent's too. */
#pragma once

#include "query/constructs.h"
#include "query/selection.h"
#include "query/tally.h"

struct region_summary {
    uint32_t region;
    uint64_t wall_ns;
    int64_t calls;      /* summed over processes; UNKNOWN also for a time range */
    uint64_t call_ns;   /* mean wall time of a call; 0 if unknown */
    double concurrency; /* what its wall time and gain were divided by */
    struct states states;
    uint64_t kernel_ns; /* the part of work that was in kernel mode */
    uint64_t queued_ns; /* the part of the waits in which the waiter wanted a CPU and had none */
    uint64_t potential_gain_ns;
    uint32_t team_size; /* the largest that it has for a tenth of its time or more */
    double imbalance;   /* 1 - the threads' mean work / the busiest's; NAN if it cannot be told */
    GArray *blame;      /* struct share: the user's functions that its threads waited for */
    GArray *constructs; /* struct construct_summary */
};

/*
 * A new array of struct region_summary, longest first, which frees its rows' arrays. Wall times
 * are divided by concurrency, or by the number of processes that have the region if that is less.
 * A process that is marked in bystanders adds only to the regions that no other has.
 */
GArray *regions_summarize(const struct selection *selection, double concurrency,
                          const bool *bystanders);

/* The largest that a team has for a tenth of its wall time or more. */
uint32_t usual_team_size(const struct tally *wall_by_size);
