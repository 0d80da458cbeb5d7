/* One process's totals, in the order in which the ledger reads them. */
#pragma once

#include "query/summary.h"

struct charge {
    const struct context *context;
    uint32_t process;
    uint32_t thread;
    double ns;
};

struct charges {
    const struct charge *begin;
    const struct charge *end;
};

#define FOR_EACH_CHARGE(each, charges) \
    for (const struct charge *(each) = (charges).begin; (each) < (charges).end; (each)++)

/*
 * A new array of struct charge for the processes that count, by process, region, construct and
 * thread. A wait for MPI is on the rank that waits.
 */
GArray *charges_new(const struct summary *summary);

/* Each removes the leading charges that agree in this, and returns them. */
struct charges charges_take_process(struct charges *rest);
struct charges charges_take_region(struct charges *rest);
struct charges charges_take_construct(struct charges *rest);

static inline bool charges_are_empty(struct charges charges)
{
    return charges.begin == charges.end;
}
