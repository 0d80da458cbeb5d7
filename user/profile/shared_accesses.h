/* Samples that fell on a cache line while another running thread was using it, and one wrote. */
#pragma once

#include "profile/profile.h"

#define CACHE_LINE_SIZE 64

/* One thread's accesses to some bytes, from one context. They do not leave their line.
 * A size of 0 stands for atomic updates all over an array that another thread updates too. */
struct shared_access {
    uint64_t address; /* in the thread's process */
    uint64_t work_ns;
    uint64_t overlap_ns;   /* the part of it in which the other thread used the same bytes */
    uint64_t simultaneous; /* samples at whose very tick the other thread was on the line too */
    uint32_t thread;
    uint32_t context;
    uint32_t source; /* a stack: the accessing function, and the calls inlined there */
    uint32_t name;   /* a string such as "counts[3].hits", or 0 */
    uint8_t size;
    bool writes;
    bool is_atomic;
    bool only_stores; /* the instruction reads nothing there, so it need not wait for the line */
};

/* Of struct shared_access. Rows may be appended, and changed in place. */
static inline GArray *profile_shared_accesses(const struct profile *profile)
{
    return profile->shared_accesses;
}

static inline uint64_t cache_line_of(uint64_t address)
{
    return address - address % CACHE_LINE_SIZE;
}

/* A bit for each byte of the line that an access covers. */
static inline uint64_t cache_line_bytes(uint64_t address, unsigned size)
{
    return (size < CACHE_LINE_SIZE ? (1ULL << size) - 1 : UINT64_MAX) << address % CACHE_LINE_SIZE;
}
