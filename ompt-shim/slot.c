#include "ompt-shim/slot.h"

#include <time.h>

OUT_OF_LINE struct slot *slot_probe(struct table_header *table, __u64 thread_pointer)
{
    for (__u32 probe = 0; probe < TABLE_MAX_PROBES; probe++) {
        struct slot *slot = slot_at(table, table_slot_index(thread_pointer, probe));

        if (LOAD(slot->thread.thread_pointer) == thread_pointer)
            return slot;
    }
    return NULL;
}

static bool take_if_free(struct slot *slot, __u64 thread_pointer)
{
    __u64 seen = LOAD(slot->thread.thread_pointer);

    return seen <= TABLE_SLOT_VACATED &&
           __atomic_compare_exchange_n(&slot->thread.thread_pointer, &seen, thread_pointer, false,
                                       __ATOMIC_ACQ_REL, __ATOMIC_RELAXED);
}

OUT_OF_LINE static struct slot *take_free_slot(struct table_header *table, __u64 thread_pointer)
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
    slot->id_base = 0;
}

struct slot *slot_claim(struct table_header *table, __u64 thread_pointer, __u32 tid)
{
    struct slot *slot = slot_find(table, thread_pointer);

    if (UNLIKELY(!slot))
        slot = take_free_slot(table, thread_pointer);
    if (UNLIKELY(slot && slot->thread.tid != tid)) {
        empty_slot(slot);
        STORE(slot->thread.tid, tid);
    }
    return slot;
}

/* The id of a thread's CPU clock encodes its tid, and libc knows it without asking the kernel. */
__u32 thread_id_of(pthread_t thread)
{
    clockid_t clock = -1;

    pthread_getcpuclockid(thread, &clock);
    return ~(clock >> 3);
}

struct slot *slot_claim_own(void)
{
    struct table_header *table = published_table();

    if (!table)
        return NULL;
    return slot_claim(table, (__u64)__builtin_thread_pointer(), thread_id_of(pthread_self()));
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

OUT_OF_LINE static __u32 entry_among_others(const struct slot *slot, __u64 address)
{
    /* It is still listed if another thread released it. */
    __u32 entry = find_held(slot, address);

    if (entry == TABLE_MAX_HELD)
        entry = find_held(slot, 0);
    return entry == TABLE_MAX_HELD ? slot->thread.status.held_count : entry;
}

void slot_hold(struct slot *slot, struct table_lock lock)
{
    union table_status status = slot->thread.status;
    __u32 entry = LIKELY(status.held_count == 0) ? 0 : entry_among_others(slot, lock.address);

    if (entry < TABLE_MAX_HELD) {
        struct table_lock *held = &slot->thread.held[entry];

        held->site = lock.site;
        held->kind = lock.kind;
        held->record = lock.record;
        STORE(held->address, lock.address);
        status.held_count += entry == status.held_count;
    }
    status.awaits_lock = false;
    slot_publish(slot, status);
}

/* Entries never move, as a tick could catch one half copied. */
OUT_OF_LINE static __u8 release_among_others(struct slot *slot, __u64 address)
{
    __u32 entry = find_held(slot, address);
    __u8 count = slot->thread.status.held_count;

    if (entry < TABLE_MAX_HELD)
        STORE(slot->thread.held[entry].address, 0);
    while (count > 0 && !slot->thread.held[count - 1].address)
        count--;
    return count;
}

void slot_release(struct slot *slot, __u64 address)
{
    union table_status status = slot->thread.status;
    bool is_only = status.held_count == 1 && slot->thread.held[0].address == address;

    status.held_count = LIKELY(is_only) ? 0 : release_among_others(slot, address);
    slot_publish(slot, status);
}
