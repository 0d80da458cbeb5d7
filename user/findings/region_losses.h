/*
 * Splits the wall time that regions lose, and that no finding has claimed, among its causes.
 * Each wait goes to one cause at most. What a noisy machine explains goes to none.
 */
#pragma once

#include "findings/finder_tools.h"

struct region_losses {
    const struct region_summary *region;
    uint64_t wall_ns; /* the region's, as a mean over all processes, like the losses */
    uint64_t imbalance_ns;
    uint64_t overhead_ns;   /* forking, scheduling and synchronising */
    uint64_t small_team_ns; /* threads of the pool that the team leaves out */
    uint32_t straggler;     /* the function that the team waits for most, or 0 */
    double straggler_share;
    bool mostly_scheduling; /* its overhead is running the runtime, rather than waiting */
    bool tasks;             /* much of its work is in tasks */
};

/* A new array of struct region_losses, in the order of the summary's regions. */
GArray *region_losses_new(const struct findings *findings);

typedef uint64_t loss_getter(const struct region_losses *losses);
typedef char *loss_describer(const struct findings *findings, const struct region_losses *losses);

/*
 * Adds a finding for each region whose loss is above the threshold. Regions that lose much of their
 * own time, but too little to report singly, share one finding.
 */
void region_losses_report(struct findings *findings, const char *kind, loss_getter *loss_of,
                          loss_describer *describe);
