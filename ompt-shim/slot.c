#include "ompt-shim/slot.h"

#include <pthread.h>
#include <time.h>

static bool take_if_free(struct slot *slot, __u64 thread_pointer)
{
    __u64 seen = LOAD(slot->thread.thread_pointer);

    return seen <= TABLE_SLOT_VACATED &&
           __atomic_compare_exchange_n(&slot->thread.thread_pointer, &seen, thread_pointer, false,
                                       __ATOMIC_ACQ_REL, __ATOMIC_RELAXED);
}

static struct slot *take_free_slot(struct table_header *table, __u64 thread_pointer)
{
    for (__u32 probe = 0; probe < TABLE_MAX_PROBES; probe++) {
        struct slot *slot = slot_at(table, table_slot_index(thread_pointer, probe));

        if (take_if_free(slot, thread_pointer))
            return slot;
    }
    return NULL;
}

static void empty_slot(struct slot *slot)
{
    struct table_thread *thread = &slot->thread;

    STORE(thread->tid, 0);
    STORE(thread->status.word, 0);
    thread->opener_tid = thread->thread_num = thread->team_size = 0;
    thread->joined_id = thread->parallel_id = thread->region_address = 0;
}

struct slot *slot_claim(struct table_header *table, __u64 thread_pointer, __u32 tid)
{
    struct slot *slot = slot_find(table, thread_pointer);

    if (!slot)
        slot = take_free_slot(table, thread_pointer);
    if (slot && slot->thread.tid != tid) {
        empty_slot(slot);
        STORE(slot->thread.tid, tid);
    }
    return slot;
}

/* The kernel's id of a thread's CPU clock encodes its tid, and libc knows it without asking. */
static __u32 own_tid(void)
{
    clockid_t clock = -1;

    pthread_getcpuclockid(pthread_self(), &clock);
    return ~(clock >> 3);
}

struct slot *slot_claim_own(void)
{
    struct table_header *table = published_table();

    return table ? slot_claim(table, (__u64)__builtin_thread_pointer(), own_tid()) : NULL;
}

void slot_vacate(struct slot *slot)
{
    empty_slot(slot);
    STORE(slot->thread.thread_pointer, TABLE_SLOT_VACATED);
}

static __u32 find_held(const struct slot *slot, __u64 address)
{
    for (__u32 i = 0; i < slot->thread.status.held_count && i < TABLE_MAX_HELD; i++) {
        if (slot->thread.held[i].address == address)
            return i;
    }
    return TABLE_MAX_HELD;
}

__u32 slot_hold(struct slot *slot, struct table_lock lock)
{
    union table_status status = slot->thread.status;
    /* It is still listed if another thread released it. */
    __u32 entry = find_held(slot, lock.address);

    if (entry == TABLE_MAX_HELD)
        entry = find_held(slot, 0);
    if (entry == TABLE_MAX_HELD && status.held_count < TABLE_MAX_HELD)
        entry = status.held_count++;
    if (entry < TABLE_MAX_HELD) {
        struct table_lock *held = &slot->thread.held[entry];

        held->site = lock.site;
        held->kind = lock.kind;
        held->record = lock.record;
        STORE(held->address, lock.address);
    }
    status.awaits_lock = false;
    slot_publish(slot, status);
    return entry;
}

/* Entries never move, as a tick could catch one half copied. */
__u32 slot_release(struct slot *slot, __u64 address)
{
    union table_status status = slot->thread.status;
    __u32 entry = find_held(slot, address);

    if (entry == TABLE_MAX_HELD)
        return entry;
    STORE(slot->thread.held[entry].address, 0);
    while (status.held_count > 0 && !slot->thread.held[status.held_count - 1].address)
        status.held_count--;
    slot_publish(slot, status);
    return entry;
}
