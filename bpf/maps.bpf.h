/* The settings, the maps, and the way out to the collector. */
#pragma once

#include "abi/records.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define FILTER_BUCKETS 4096
#define SENT_STACKS (1 << 16)

/* Set before loading. */
const volatile __u64 period_ns = 1;
const volatile __u32 cpu_count = 1;
const volatile __u32 ring_bytes = 4096;

/* Written by the collector. */
__u64 timer_latency_ns;
__u32 wake_for_rows;
__u32 attach_pid;
__u32 attach_image;
__u64 attach_ns;
__u64 settled_tick; /* it has taken the sleepers' ticks up to here from the `threads` map */
struct unwind_row rows[MAX_ROWS];

/* Read by the collector. */
__u32 last_serial;
__u32 attached_threads;
__u32 followed_threads;
__u32 unfollowed_threads;
__u64 lost_ticks;
__u64 found_wake_up;
char found_name[128];
struct cpu_state cpus[MAX_CPUS];

__u32 namespace_level;
__u32 followed_counts[FILTER_BUCKETS];
__u64 sent_stacks[SENT_STACKS];
__u32 held_copy_taken[MAX_HELD_COPIES];

/* Keyed by the task's address, which unlike its id survives exec. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MAX_THREADS);
    __type(key, __u64);
    __type(value, struct thread_entry);
} threads SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MAX_THREADS);
    __type(key, __u32);
    __type(value, struct image_entry);
} images SEC(".maps");

/* The wait status of each image whose process has ended. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, MAX_THREADS);
    __type(key, __u32);
    __type(value, int);
} endings SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, MAX_PAGES);
    __type(key, struct page_key);
    __type(value, struct page_rows);
} pages SEC(".maps");

struct ring {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 4096);
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
    __uint(max_entries, 1);
    __type(key, __u32);
    __array(values, struct ring);
} rings SEC(".maps");

/* Every context switch on the machine asks, and a load is much cheaper than a look-up. */
static __always_inline __u32 *followed_count(const struct task_struct *task)
{
    return &followed_counts[(__u32)task->tgid % FILTER_BUCKETS];
}

static __always_inline struct thread_entry *entry_of(const struct task_struct *task)
{
    __u64 key = (__u64)task;

    return *followed_count(task) ? bpf_map_lookup_elem(&threads, &key) : NULL;
}

static __always_inline struct cpu_state *this_cpu(void)
{
    return &cpus[bpf_get_smp_processor_id() % MAX_CPUS];
}

static __always_inline void *this_ring(void)
{
    __u32 cpu = bpf_get_smp_processor_id();

    return bpf_map_lookup_elem(&rings, &cpu);
}

/* The collector comes by the clock, unless a buffer is filling up. */
static __always_inline bool send(void *record, __u64 size)
{
    void *ring = this_ring();

    if (!ring)
        return false;
    __u64 used = bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA);
    __u64 mark = ring_bytes / 4;
    bool crosses_mark = used / mark != (used + size + 8) / mark;
    return !bpf_ringbuf_output(ring, record, size,
                               crosses_mark ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

static __always_inline void wake_collector(void)
{
    void *ring = this_ring();
    __u64 bell = RECORD_BELL;

    if (ring)
        bpf_ringbuf_output(ring, &bell, sizeof(bell), BPF_RB_FORCE_WAKEUP);
}
