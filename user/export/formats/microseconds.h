/* For the formats that take whole microseconds. */
#pragma once

#include <stdint.h>

#include "base/time_units.h"

static inline uint64_t nearest_microseconds(uint64_t ns)
{
    return (ns + NS_PER_US / 2) / NS_PER_US;
}

/*
 * Rounds one of a series of times, to within 1 µs, so that the series keeps its sum. *sum_ns starts
 * at 0.
 */
static inline uint64_t next_microseconds(uint64_t *sum_ns, uint64_t ns)
{
    uint64_t before = nearest_microseconds(*sum_ns);

    *sum_ns += ns;
    return nearest_microseconds(*sum_ns) - before;
}
