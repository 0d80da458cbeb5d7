#include "findings/cause.h"

const char *cause_kind(enum cause cause)
{
    static const char *const kinds[CAUSE_COUNT] = {
        [CAUSE_SERIAL] = "serial",
        [CAUSE_TEAM_OF_ONE] = "serial",
        [CAUSE_IMBALANCE] = "imbalance",
        [CAUSE_DISPATCH] = "granularity",
        [CAUSE_BARRIERS] = "granularity",
        [CAUSE_FORKS] = "granularity",
        [CAUSE_LOCK] = "lock",
        [CAUSE_DEADLOCK] = "deadlock",
        [CAUSE_BLOCKED] = "blocked",
        [CAUSE_FIRST_TOUCH] = "kernel",
        [CAUSE_REPEATED_FAULTS] = "kernel",
        [CAUSE_SYSTEM_CALLS] = "kernel",
        [CAUSE_ALLOCATION] = "allocation",
        [CAUSE_SHARING] = "sharing",
        [CAUSE_TLS] = "tls",
        [CAUSE_LATE_RANK] = "mpi",
        [CAUSE_MPI_CALL] = "mpi",
        [CAUSE_CROWDING] = "oversubscription",
        [CAUSE_QUOTA] = "setting",
        [CAUSE_RIVAL_POOL] = "setting",
        [CAUSE_WAKE_UPS] = "setting",
        [CAUSE_NEW_THREADS] = "setting",
        [CAUSE_ONE_CORE] = "setting",
        [CAUSE_UNEXPLAINED] = "unexplained",
        [CAUSE_INFLATION] = "inflation",
        [CAUSE_STOPPED] = "stopped",
        [CAUSE_UNKNOWN] = "unknown",
        [CAUSE_OUTSIDE] = "outside",
    };

    return kinds[cause];
}
