/* What the wrappers keep for each thread, beside its slot. */
#pragma once

#include "ompt-shim/slot.h"

#define MAX_READ_HOLDS 30

struct read_hold {
    __u64 address;
    __u64 since;
};

struct locking_thread {
    _Alignas(64) __u32 tid;
    bool realtime;
    __u32 read_hold_count;
    struct read_hold read_holds[MAX_READ_HOLDS];
};

/* Arranges for slots to be vacated when their threads end. */
void locking_threads_start(void);

/* Faster than thread_id_of(). */
__u32 own_thread_id(void);

/* slot is the calling thread's. */
struct locking_thread *locking_thread(struct table_header *table, struct slot *slot);
