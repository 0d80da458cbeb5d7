/* This machine's CPUs, as they were when first asked for. */
#pragma once

#include "base/cpu_mask.h"

/* The strings are lists of CPUs with semicolons between them, or NULL if sysfs does not say. */
struct topology {
    struct cpu_mask online;
    const char *cores; /* the SMT siblings of each core: "0,2;1,3" */
    const char *nodes; /* the CPUs of each NUMA node, by its number: "0-1;;2-3" */
};

const struct topology *host_topology(void);
