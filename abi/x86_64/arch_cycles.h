#pragma once

#include "abi/kernel_types.h"

/* A counter that runs at one rate on all CPUs, and costs half of what clock_gettime() does. */
static inline __u64 read_cycles(void)
{
    return __builtin_ia32_rdtsc();
}
