/*
 * The table that a shim publishes: shared memory that BPF reads at each tick.
 *
 * Each thread writes only its own slot. The tick interrupts that very thread, so a reader cannot
 * retry: a change stores its fields first, and then the one word `status` that makes them count.
 * A slot says what its thread has opened and holds, and not what its teammates are doing, so the
 * copy taken when a thread falls asleep stays true until it wakes.
 *
 * Offsets are from the table's start. A reader trusts none of the contents.
 */
#pragma once

#include "abi/kernel_types.h"

#define TABLE_NAME "ompbpf-table"
#define TABLE_MAGIC 0x6c62746670626d6fULL
#define TABLE_VERSION 2

#define TABLE_SLOT_BITS 11
#define TABLE_SLOT_COUNT (1U << TABLE_SLOT_BITS)
#define TABLE_SLOT_SIZE 256
#define TABLE_SLOTS_OFFSET 4096
#define TABLE_MAX_PROBES 16
#define TABLE_MAX_OPEN 4
#define TABLE_MAX_HELD 4
/* The thread_pointer of a slot whose thread has ended. A probe goes on past it. */
#define TABLE_SLOT_VACATED 1

#define TABLE_REGION_BITS 12
#define TABLE_REGION_COUNT (1U << TABLE_REGION_BITS)
/* The low bits of a parallel id count the regions that its opener has opened before. */
#define TABLE_SERIAL_BITS (64 - 1 - (TABLE_REGION_BITS + 1) - TABLE_SLOT_BITS)
#define TABLE_REGIONS_OFFSET (TABLE_SLOTS_OFFSET + TABLE_SLOT_COUNT * TABLE_SLOT_SIZE)
#define TABLE_SIZE (TABLE_REGIONS_OFFSET + TABLE_REGION_COUNT * sizeof(struct table_region))

enum table_feature {
    TABLE_HAS_OMPT = 1 << 0, /* the runtime has started the tool */
    TABLE_HAS_LOCKS = 1 << 1,
};

struct table_header {
    __u64 magic;
    __u32 version;
    __u32 features;
    __u64 address; /* where the process has the table mapped */
    __u32 threads_without_slot;
    __u32 regions_without_row;
};

enum table_state {
    TABLE_STATE_NONE, /* the runtime has not announced this thread */
    TABLE_STATE_WORK,
    TABLE_STATE_BARRIER, /* a worker stays in its join barrier until it is given another region */
    TABLE_STATE_TASKWAIT,
    TABLE_STATE_IDLE, /* a worker that has had no region yet, or a helper with no task */
};

enum table_role {
    TABLE_ROLE_PLAIN,
    TABLE_ROLE_PRIMARY,
    TABLE_ROLE_WORKER,
    TABLE_ROLE_HELPER, /* one of libomp's hidden helpers, which start out as workers */
};

enum table_lock_kind {
    TABLE_LOCK_NONE,
    TABLE_LOCK_CRITICAL,
    TABLE_LOCK_ORDERED,
    TABLE_LOCK_ATOMIC,
    TABLE_LOCK_OMP,
    TABLE_LOCK_OMP_NEST,
    TABLE_LOCK_MUTEX,
    TABLE_LOCK_RWLOCK,
    TABLE_LOCK_SPIN,
};

struct table_lock {
    __u64 address; /* equal for a lock's holder and its waiters; 0 in an unused entry */
    __u64 site;    /* the return address of the call that asked for it, or 0 */
    __u32 kind;
    __u32 record; /* with TABLE_HAS_LOCKS: the number of its record, or 0 */
};

union table_status {
    __u64 word;
    struct {
        __u8 state;
        __u8 role;
        __u8 awaits_lock; /* `awaited` counts, whatever the state */
        __u8 held_count;  /* entries of held[] to look at; some may be unused */
        __u16 open_count; /* regions opened and not ended; open[] has the outermost */
        __u16 unused;
    };
};

/* The start of a slot, which BPF copies. The rest is the shim's own. */
struct table_thread {
    __u64 thread_pointer; /* 0 if the slot was never used, which ends a probe */
    union table_status status;
    __u32 tid;            /* in the process's own pid namespace */
    __u32 opener_tid;     /* a worker's: the thread that opened the region it was last given */
    __u64 joined_id;      /* a worker's: that region's id, in the opener's open[] till it ends */
    __u32 thread_num;     /* in its outermost team */
    __u32 team_size;      /* of the innermost region */
    __u64 parallel_id;    /* the innermost region's: nonzero, and unique in the process */
    __u64 region_address; /* the return address of the innermost region's fork call */
    __u64 open[TABLE_MAX_OPEN];
    struct table_lock awaited;
    struct table_lock held[TABLE_MAX_HELD];
};

/* As a row's body: it counts the regions that the body forked at its site opens by a tail call. */
#define TABLE_TAIL_CALLED_FORK 1

/* Counts entries into a region. A row with no site is unused; equal rows add up. */
struct table_region {
    __u64 site; /* the return address of the fork call */
    __u64 body; /* the outlined function, if the shim saw it; else 0 */
    __u64 calls;
};

static inline __u32 table_hash(__u64 key, __u32 bits)
{
    return key * 0x9e3779b97f4a7c15ULL >> (64 - bits);
}

/* The slot to look at on the given probe, from 0 to TABLE_MAX_PROBES - 1. */
static inline __u32 table_slot_index(__u64 thread_pointer, __u32 probe)
{
    return (table_hash(thread_pointer >> 6, TABLE_SLOT_BITS) + probe) % TABLE_SLOT_COUNT;
}

/* For people: 1 for the first region that a thread opens, and so on. 0 for no region. */
static inline __u64 table_parallel_serial(__u64 parallel_id)
{
    return parallel_id ? parallel_id % (1ULL << TABLE_SERIAL_BITS) + 1 : 0;
}
