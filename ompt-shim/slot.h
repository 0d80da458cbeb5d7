/* A thread's slot, found by its thread pointer, as the shims have no thread-local storage. */
#pragma once

#include <pthread.h>
#include <stdint.h>

#include "ompt-shim/publish.h"

/* What a slot says of its innermost region. It is saved while the thread opens another. */
struct innermost_region {
    __u64 id;
    __u64 address;
    __u32 team_size;
};

struct slot {
    _Alignas(TABLE_SLOT_SIZE) struct table_thread thread;
    __u64 regions_opened; /* outlasts the thread, so that region ids stay unique */
    bool starts_team;     /* it has just joined a league of teams */
    bool runs_team;       /* it is in the region around its team's share of the league */
    /* What its regions' ids share, once it has opened one; 0 if `outermost` is out of date. */
    __u64 id_base;
    struct innermost_region outermost; /* before it opened open[0] */
};

_Static_assert(sizeof(struct slot) == TABLE_SLOT_SIZE, "a slot has outgrown its place");

static inline struct slot *slot_at(struct table_header *table, __u32 index)
{
    return (struct slot *)table_at(table, TABLE_SLOTS_OFFSET) + index;
}

static inline __u32 slot_index(struct table_header *table, const struct slot *slot)
{
    return ((uintptr_t)slot - (uintptr_t)slot_at(table, 0)) / sizeof(*slot);
}

struct slot *slot_probe(struct table_header *table, __u64 thread_pointer);

static inline struct slot *slot_find(struct table_header *table, __u64 thread_pointer)
{
    struct slot *home = slot_at(table, table_slot_index(thread_pointer, 0));

    if (LIKELY(LOAD(home->thread.thread_pointer) == thread_pointer))
        return home;
    return slot_probe(table, thread_pointer);
}

/* For a thread that has called slot_claim_own(). NULL if it got none, or the shim is dormant. */
static inline struct slot *slot_own_in(struct table_header *table)
{
    return LIKELY(table) ? slot_find(table, (__u64)__builtin_thread_pointer()) : NULL;
}

static inline struct slot *slot_own(void)
{
    return slot_own_in(published_table());
}

/*
 * Finds or takes a slot. One left by an earlier thread with the same pointer is emptied first.
 * NULL if all that the thread may use are taken.
 */
struct slot *slot_claim(struct table_header *table, __u64 thread_pointer, __u32 tid);
struct slot *slot_claim_own(void);
void slot_vacate(struct slot *slot);

/* Makes no system call. */
__u32 thread_id_of(pthread_t thread);

static inline void slot_publish(struct slot *slot, union table_status status)
{
    STORE(slot->thread.status.word, status.word);
}

/* A thread whose state changes has stopped waiting for a lock, even if nothing said so. */
static inline void slot_set_state(struct slot *slot, enum table_state state)
{
    union table_status status = slot->thread.status;

    status.state = state;
    status.awaits_lock = false;
    slot_publish(slot, status);
}

/* Storing the byte alone would stall the next load of the word. */
static inline void slot_set_waiting(struct slot *slot, bool awaits_lock)
{
    union table_status status = slot->thread.status;

    status.awaits_lock = awaits_lock;
    slot_publish(slot, status);
}

static inline void slot_begin_wait(struct slot *slot, struct table_lock lock)
{
    slot->thread.awaited.address = lock.address;
    slot->thread.awaited.site = lock.site;
    slot->thread.awaited.kind = lock.kind;
    slot->thread.awaited.record = lock.record;
    slot_set_waiting(slot, true);
}

static inline void slot_end_wait(struct slot *slot)
{
    slot_set_waiting(slot, false);
}

/* Also ends the wait. A lock for which held[] has no room is left out. */
void slot_hold(struct slot *slot, struct table_lock lock);
void slot_release(struct slot *slot, __u64 address);
