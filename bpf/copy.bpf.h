/*
 * Copies of the stack, for walks that user space has to finish.
 *
 * Most sleeps end before the next tick and are never reported, so a thread that leaves its CPU
 * holds its copy back until it returns. The first MAX_HELD_COPIES buffers are for that; the rest
 * are each CPU's scratch space.
 */
#pragma once

#include "bpf/maps.bpf.h"

#define COPY_PAGE_BYTES 4096

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct copy_record);
} copies SEC(".maps");

/* glibc keeps a thread's descriptor just above its stack. */
static __always_inline __u64 stack_top(const struct task_struct *task,
                                       const struct observation *observation)
{
    __u64 sp = unwind_stack_pointer(&observation->registers);
    __u64 main_top = task->mm->start_stack;
    __u64 top = sp + MAX_COPY_BYTES;

    if (observation->thread_pointer > sp && observation->thread_pointer < top)
        top = observation->thread_pointer;
    return main_top >= sp && main_top < top ? main_top + 8 : top;
}

/* A large frame can have pages that were never touched. Those read as zeros. */
__noinline int copy_page(struct copy_record *copy, __u64 page, __u64 top)
{
    if (!copy)
        return 0;

    __u64 from = page > copy->address ? page : copy->address;
    __u64 offset = from - copy->address;
    __u64 size = (page + COPY_PAGE_BYTES < top ? page + COPY_PAGE_BYTES : top) - from;

    /* Else clang bounds copies of them, which Linux 6.1 cannot follow. */
    barrier_var(offset);
    barrier_var(size);
    if (offset <= MAX_COPY_BYTES - COPY_PAGE_BYTES && size <= COPY_PAGE_BYTES &&
        !bpf_probe_read_user(copy->bytes + offset, size, (void *)from))
        copy->size = offset + size;
    return 0;
}

__noinline int fill_copy(__u32 index, const struct thread_entry *entry,
                         const struct observation *observation)
{
    struct copy_record *copy = bpf_map_lookup_elem(&copies, &index);

    if (!copy || !entry || !observation)
        return false;

    __u64 start = (unwind_stack_pointer(&observation->registers) - UNWIND_RED_ZONE_BYTES) & -8;
    __u64 top = stack_top(bpf_get_current_task_btf(), observation);
    copy->type = RECORD_COPY;
    copy->id = observation->stack;
    copy->walked = observation->walked;
    copy->time_ns = observation->time_ns;
    copy->identity = entry->identity;
    copy->registers = observation->registers;
    copy->address = start;
    copy->size = 0;
    __u64 first_page = start & -COPY_PAGE_BYTES;
    for (__u32 at = 0; at < MAX_COPY_BYTES && first_page + at < top; at += COPY_PAGE_BYTES)
        copy_page(copy, first_page + at, top);
    return true;
}

/* Leaves a quarter of the buffer to the samples, which matter more. */
static __always_inline void send_copy(__u32 index)
{
    struct copy_record *copy = bpf_map_lookup_elem(&copies, &index);
    void *ring = this_ring();

    if (!copy || !ring)
        return;
    __u64 size = copy->size;
    __u64 used = bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA);
    if (size <= MAX_COPY_BYTES && used + size < ring_bytes / 4 * 3)
        send(copy, offsetof(struct copy_record, bytes) + size);
    if (wake_for_rows) {
        wake_for_rows = false;
        wake_collector();
    }
}

static __always_inline void send_stack_now(__u32 scratch_index, const struct thread_entry *entry,
                                           const struct observation *observation)
{
    if (fill_copy(MAX_HELD_COPIES + scratch_index, entry, observation))
        send_copy(MAX_HELD_COPIES + scratch_index);
}

/* Returns false if the thread's buffer is taken by another. */
static __always_inline bool hold_copy(struct thread_entry *entry)
{
    __u32 index = entry->identity.serial % MAX_HELD_COPIES;

    if (__sync_val_compare_and_swap(&held_copy_taken[index], 0, 1))
        return false;
    entry->held_copy = index + 1;
    return fill_copy(index, entry, &entry->last);
}

static __always_inline void release_copy(struct thread_entry *entry, bool is_needed)
{
    __u32 index = (entry->held_copy - 1) % MAX_HELD_COPIES;

    if (!entry->held_copy)
        return;
    if (is_needed)
        send_copy(index);
    entry->held_copy = 0;
    held_copy_taken[index] = 0;
}
