/*
 * What the BPF programs and the collector share.
 *
 * Tick N is the instant N * period on CLOCK_MONOTONIC. A thread claims each tick of its life once:
 * the timer claims it for a running thread, and the switch back in claims the ticks of a sleep.
 */
#pragma once

#include "abi/table.h"
#include "arch_unwind.h"

#define MAX_CPUS 4096
#define MAX_THREADS 8192
#define MAX_FRAMES 512
#define MAX_KERNEL_FRAMES 64
#define MAX_ROWS (1 << 18)
#define MAX_PAGES (1 << 17)
#define MAX_COPY_BYTES (128 * 1024)
#define MAX_HELD_COPIES 32
#define WATCHED_MUTEXES 4
#define NO_SYSTEM_CALL (-1)

/* Set in a frame whose address is the next instruction to run, and not a return address. */
#define FRAME_INTERRUPTED (1ULL << 63)

/* An image is one program in one process, from fork or exec to exec or exit. */
struct thread_identity {
    __u32 serial;  /* never reused, unlike a tid; exec gives a new one */
    __u32 creator; /* a serial, or 0 */
    __u32 image;   /* 0 while the thread is held before its exec */
    __u32 pid;     /* pid and tid are in ompbpf's pid namespace */
    __u32 tid;
    __u32 own_tid; /* in the thread's namespace */
    __u64 image_start_ns;
    char name[16];
};

enum observation_flag {
    OBSERVED_ON_CPU = 1 << 0,
    OBSERVED_IN_KERNEL = 1 << 1,
    OBSERVED_RUNNABLE = 1 << 2, /* taken off its CPU without going to sleep */
    OBSERVED_BY_TIMER = 1 << 3,
    OBSERVED_SLOT = 1 << 4,
    OBSERVED_UNFINISHED = 1 << 5, /* `stack` names a walk that user space has to finish */
    OBSERVED_FUTEX_WAIT = 1 << 6,
    OBSERVED_FUTEX_WAKE = 1 << 7,
    OBSERVED_OWNER_UNREAD = 1 << 8, /* found asleep at the attach, perhaps on a mutex */
    OBSERVED_STOPPED = 1 << 9,      /* by a signal or a debugger */
};

/* The start of glibc's pthread_mutex_t. */
struct mutex_head {
    __u32 lock;
    __u32 count;
    __u32 owner;
};

/* Where a thread is. */
struct observation {
    __u64 time_ns;
    __u64 stack;        /* 0 if it has not run yet */
    __u64 walked;       /* if unfinished: the frames so far, or 0 */
    __u64 kernel_stack; /* or 0 */
    __u64 thread_pointer;
    __u64 first_pooled; /* the thread pointer of libomp's first worker with no team, or 0 */
    __u32 flags;
    __u32 cpu;
    __u32 allowed_cpus;
    __s32 system_call;
    __u64 futex;
    __u32 futex_owner; /* if the futex is a glibc mutex's */
    __u32 unused;
    __u64 owned_mutexes[WATCHED_MUTEXES];
    struct unwind_registers registers; /* the leaf's; if unfinished, the last frame's */
    struct table_thread slot;
};

/* The value of the `threads` map. */
struct thread_entry {
    /* First, and written last: a reader who sees it set sees the whole of `last`. */
    __u32 off_cpu;
    __u32 held_copy;
    __u64 task; /* its address, which is also the key */
    __u64 claimed;
    __u64 wait_before_sleep_ns;
    struct thread_identity identity;
    struct observation last; /* as it left its CPU */
};

/* The value of the `images` map. */
struct image_entry {
    __u64 table;       /* its address, or 0 */
    __u64 thread_pool; /* the address of libomp's list of workers with no team, or 0 */
    __u64 watched_mutexes[WATCHED_MUTEXES];
    __u64 next_watched;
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

struct cpu_state {
    __u64 last_tick;
    __u32 wanted; /* a followed thread has run here, or may */
} __attribute__((aligned(64)));

enum record_type {
    RECORD_BELL, /* only wakes the collector */
    RECORD_SAMPLE,
    RECORD_EVENT,
    RECORD_STACK,
    RECORD_COPY,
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

enum walk_outcome {
    WALK_COMPLETE,
    WALK_TOO_DEEP,
    WALK_FAILED,
    WALK_UNFINISHED, /* the last frame's rows are not loaded */
    WALK_32_BIT,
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

static inline __u64 stack_hash_add(__u64 hash, __u64 word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
    return hash ^ hash >> 32;
}
