/* Finds a lock's record by its address, without waiting for any other thread. */
#pragma once

#include "abi/lock_table.h"
#include "ompt-shim/publish.h"

/* In a wrapper: the lock, as its caller asked for it. */
#define CALLERS_LOCK(lock_kind, pointer)                  \
    (struct table_lock)                                   \
    {                                                     \
        .address = (__u64)(pointer), .kind = (lock_kind), \
        .site = (__u64)__builtin_return_address(0)        \
    }

static inline struct lock_table *published_lock_table(void)
{
    return (struct lock_table *)published_table();
}

/* The live record, or NULL. */
struct table_record *record_find(struct lock_table *table, struct table_lock lock);

/* The same, made on first use. NULL if the table is full, which is counted. */
struct table_record *record_for_use(struct lock_table *table, struct table_lock lock);

/* For the calls that initialize and destroy a lock. These two do nothing in a dormant shim. */
void record_create(struct table_lock lock);
void record_destroy(struct table_lock lock);

/* The same, given the result of a pthread call, which they return. */
static inline int record_create_on_success(struct table_lock lock, int result)
{
    if (result == 0)
        record_create(lock);
    return result;
}

static inline int record_destroy_on_success(struct table_lock lock, int result)
{
    if (result == 0)
        record_destroy(lock);
    return result;
}

static inline void record_flag(struct table_record *record, enum table_record_flag flag)
{
    if (!(LOAD(record->flags) & flag))
        __atomic_fetch_or(&record->flags, flag, __ATOMIC_RELEASE);
}

/* Two CPUs' counters can differ slightly. */
static inline __u64 cycles_between(__u64 start, __u64 end)
{
    return end > start ? end - start : 0;
}

/* For threads that no lock keeps apart. */
void duration_add_atomically(struct table_duration *duration, __u64 cycles);
