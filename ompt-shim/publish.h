/* Creates the process's table, and a new one in each fork child. */
#pragma once

#include <stddef.h>

#include "abi/table.h"

#define SHIM_PAGE_SIZE 4096
#define SHIM_EXPORT __attribute__((visibility("default")))

/* Watching a lock takes longer than the lock itself, so those paths are compiled as one piece. */
#define INLINES_CALLS __attribute__((flatten))
#define OUT_OF_LINE __attribute__((noinline))
#define LIKELY(condition) __builtin_expect(!!(condition), true)
#define UNLIKELY(condition) __builtin_expect(!!(condition), false)

/* Every access to memory that another thread or the profiler reads. */
#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define INCREMENT(place) __atomic_fetch_add(&(place), 1, __ATOMIC_RELAXED)

/* The kernel zeroes this page in a fork child, which so never writes to its parent's table. */
extern __attribute__((visibility("hidden"))) struct published {
    _Alignas(SHIM_PAGE_SIZE) struct table_header *table;
    __u32 pid;
} published;

/* NULL while the shim is dormant: before publish_table(), or if there can be no table. */
static inline struct table_header *published_table(void)
{
    return LOAD(published.table);
}

static inline void *table_at(struct table_header *table, size_t offset)
{
    return (char *)table + offset;
}

/*
 * Calls create now, and in each fork child; only the first call has an effect. Keeps errno.
 * create makes the table with the next two functions, or leaves the shim dormant.
 */
void publish_table(__u32 features, void (*create)(void));

/* Maps size bytes of a new memfd, gives them to prepare, and announces them. */
void publish_memfd(size_t size, void (*prepare)(void *table));

/* Makes new memory the process's table. No fork child inherits its first size bytes. */
void publish_memory(void *memory, size_t size);

void publish_feature(enum table_feature feature);
