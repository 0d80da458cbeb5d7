/*
 * What the BPF programs share with their loader: the values of the maps, and the records.
 *
 * Tick N is the instant N * period on CLOCK_MONOTONIC. A thread claims each tick of its life once:
 * the timer claims it for a running thread, and the switch back in claims the ticks of a sleep.
 */
#pragma once

#include "abi/observation.h"
#include "abi/python.h"

#define MAX_CPUS 4096
#define MAX_KERNEL_FRAMES 64
#define MAX_ROWS (1 << 18)
#define MAX_PAGES (1 << 17)
#define MAX_COPY_BYTES (128 * 1024)
#define MAX_HELD_COPIES 32

/* The value of the `threads` map. */
struct thread_entry {
    /* First, and written last: a reader who sees it set sees the whole of `last`. */
    __u32 off_cpu;
    __u32 held_copy;
    __u64 task; /* its address, which is also the key */
    __u64 claimed;
    __u64 wait_before_sleep_ns;
    __u32 brief_sleeps; /* in a row */
    __u32 deferred_on;  /* one more than the CPU that has yet to read its stack; or 0 */
    __u64 python_state; /* where it was last found, or 0 */
    struct thread_identity identity;
    struct observation last; /* as it left its CPU */
};

/* The value of the `images` map. */
struct image_entry {
    __u64 table;       /* its address, or 0 */
    __u64 thread_pool; /* the address of libomp's list of workers with no team, or 0 */
    __u64 watched_mutexes[WATCHED_MUTEXES];
    __u64 next_watched;
    struct python_target python;
};

struct page_key {
    __u64 page;
    __u64 image;
};

/* The value of the `pages` map. Code that nothing describes has no rows. */
struct page_rows {
    __u32 first;
    __u32 count;
};

#define MOST_DEFERRED 8

struct cpu_state {
    __u64 last_tick;
    __u64 deferred[MOST_DEFERRED]; /* tasks, or 0 */
    __u32 deferred_image;          /* theirs; 0 if there are none */
    __u32 wanted;                  /* a followed thread has run here, or may */
    __u32 hotplugged;              /* it has taken a step towards online or offline */
} __attribute__((aligned(64)));

enum record_type {
    RECORD_BELL, /* only wakes the collector */
    RECORD_SAMPLE,
    RECORD_EVENT,
    RECORD_STACK,
    RECORD_COPY,
    RECORD_PYTHON_STACK, /* a stack_record with the words of abi/python.h */
};

/* Ends before observation.slot if the thread has none. */
struct sample_record {
    __u32 type;
    __u32 unused;
    __u64 first_tick;
    __u64 last_tick;
    __u64 woken;  /* a sleeper's: the last tick before it was woken, or 0 */
    __u64 events; /* RECORD_EVENT: how many this one stands for */
    struct thread_identity identity;
    struct observation observation;
};

/* Sent once, before the first sample that names it. Ends after its last frame. */
struct stack_record {
    __u32 type;
    __u32 image; /* 0 for the kernel's */
    __u64 id;
    __u32 outcome;
    __u32 depth;
    __u64 frames[MAX_FRAMES]; /* innermost first */
};

/* The rest of an unfinished stack, from its last frame up. Ends after its last byte. */
struct copy_record {
    __u32 type;
    __u32 size;
    __u64 id;
    __u64 walked;
    __u64 time_ns;
    struct thread_identity identity;
    struct unwind_registers registers;
    __u64 address;
    __u8 bytes[MAX_COPY_BYTES];
};
