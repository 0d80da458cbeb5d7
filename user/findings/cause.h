/* What wall time can be lost to. */
#pragma once

/* The causes of one kind are neighbours. */
enum cause {
    CAUSE_NONE, /* useful work */
    CAUSE_SERIAL,
    CAUSE_TEAM_OF_ONE, /* in every region, though the runtime would have chosen more */
    CAUSE_IMBALANCE,
    CAUSE_DISPATCH, /* handing out chunks and tasks */
    CAUSE_BARRIERS,
    CAUSE_FORKS,
    CAUSE_LOCK,
    CAUSE_DEADLOCK,
    CAUSE_BLOCKED,
    CAUSE_FIRST_TOUCH,
    CAUSE_REPEATED_FAULTS,
    CAUSE_SYSTEM_CALLS,
    CAUSE_ALLOCATION,
    CAUSE_SHARING,
    CAUSE_TLS,
    CAUSE_LATE_RANK,
    CAUSE_MPI_CALL,
    CAUSE_CROWDING,
    CAUSE_QUOTA,
    CAUSE_RIVAL_POOL,
    CAUSE_WAKE_UPS,
    CAUSE_NEW_THREADS,
    CAUSE_ONE_CORE, /* the team is small because the process is bound to one */
    CAUSE_UNEXPLAINED,
    CAUSE_INFLATION, /* no ledger has it: it takes runs with two teams to see */
    CAUSE_STOPPED,
    CAUSE_UNKNOWN, /* the stacks do not show whether a region was open */
    CAUSE_OUTSIDE, /* none of the processes that count was running, or a filter left it out */
    CAUSE_COUNT,
};

/* As findings and the JSON call it. Several causes can be of one kind. */
const char *cause_kind(enum cause cause);
