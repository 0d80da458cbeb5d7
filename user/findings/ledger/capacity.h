/* What one process had to run on, and what about its setting up shapes all of its losses. */
#pragma once

#include "findings/cause.h"
#include "findings/ledger/charges.h"

enum crowding {
    NOT_CROWDED,
    CROWDED_BY_THREADS,
    CROWDED_BY_BINDING,
    CROWDED_BY_PROCESSES,
    CROWDED_BY_QUOTA,
    CROWDED_BY_POOL, /* by another pool's threads, which spin while they are idle */
};

struct capacity {
    double threads;    /* of OpenMP, at once */
    double cpus;       /* that they can use now; INFINITY if unknown */
    double cpus_fixed; /* that they could use once the crowding is cured */
    double usable;     /* threads that could share its work, with a CPU each */
    enum crowding crowding;
    /* Why its teams are smaller than the machine allows, or 0; and the size that they could have.
     */
    enum cause small_team;
    double larger_team;
    bool is_passive;     /* a setting makes waiting threads sleep at once */
    bool starts_threads; /* over and over, instead of keeping a pool */
    bool has_nested_regions;
    uint32_t pool_threads;
    uint32_t pool_module; /* a string: the file that they spin in */

    double asleep_ns;      /* thread time in regions */
    double other_work_ns;  /* thread time of the threads that are not OpenMP's */
    double idle_queued_ns; /* thread time in which an idle worker wanted a CPU */
    /* The part of waiters' wait for a CPU that is due to other load, and not to waking up. */
    double load_share;
    double repeated_share; /* of its page faults: those on memory that it had given back */
};

/* How many of the processes that count ran side by side on each host. */
double processes_per_host(const struct summary *summary);

struct capacity capacity_measure(const struct summary *summary, struct charges process,
                                 double neighbours);

static inline bool capacity_is_short_of_cpus(const struct capacity *capacity)
{
    return capacity->crowding != NOT_CROWDED && capacity->crowding != CROWDED_BY_POOL;
}

/* For a process that is short of CPUs. */
static inline enum cause capacity_crowding_cause(const struct capacity *capacity)
{
    if (capacity->starts_threads && capacity->has_nested_regions &&
        capacity->crowding == CROWDED_BY_THREADS)
        return CAUSE_NEW_THREADS;
    return capacity->crowding == CROWDED_BY_QUOTA ? CAUSE_QUOTA : CAUSE_CROWDING;
}
