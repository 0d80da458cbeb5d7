#pragma once

#include <stddef.h>

#define PREFETCH_STEP 64

/* Starts to bring the bytes into the CPU's cache. They need not be readable. */
static inline void prefetch_bytes(const void *start, size_t size)
{
    for (size_t at = 0; at < size - 1; at += PREFETCH_STEP)
        __builtin_prefetch((const char *)start + at);
    __builtin_prefetch((const char *)start + size - 1);
    /* Else gcc finds that a function which only does this has no effect, and drops its calls. */
    __asm__ volatile("");
}
