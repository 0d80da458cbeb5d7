/*
 * What any sampler finds out about a thread. It says nothing of how it was found or delivered, and
 * is here only so that a BPF program can fill it in too. A field that a sampler cannot know is 0.
 */
#pragma once

#include "abi/table.h"
#include "arch_unwind.h"

#define MAX_THREADS 8192
#define MAX_FRAMES 512
#define WATCHED_MUTEXES 4
#define NO_SYSTEM_CALL (-1)
#define UNKNOWN_SYSTEM_CALL 0x7fffffff

/* Set in a frame whose address is the next instruction to run, and not a return address. */
#define FRAME_INTERRUPTED (1ULL << 63)

/* The start of a glibc mutex, which is also its futex. */
struct mutex_head {
    __u32 lock;
    __u32 count;
    __u32 owner;
};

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
    OBSERVED_UNFINISHED = 1 << 5, /* `stack` names a walk that has yet to be finished */
    OBSERVED_FUTEX_WAIT = 1 << 6,
    OBSERVED_FUTEX_WAKE = 1 << 7,
    OBSERVED_OWNER_UNREAD = 1 << 8, /* asleep, perhaps on a mutex, and its memory is unread */
    OBSERVED_STOPPED = 1 << 9,      /* by a signal or a debugger */
    OBSERVED_HOLDS_GIL = 1 << 10,
    OBSERVED_FROM_AFAR = 1 << 15, /* while it slept, so `cpu` is not its own */
};

enum walk_outcome {
    WALK_COMPLETE,
    WALK_TOO_DEEP,
    WALK_FAILED,
    WALK_UNFINISHED, /* the sampler stopped at the last frame, and the rest never came */
    WALK_32_BIT,
};

/* Where a thread is. Its stacks are named by ids, which only sampler/stacks.h can look up. */
struct observation {
    __u64 time_ns;
    __u64 stack;        /* 0 if it has not run yet */
    __u64 walked;       /* if unfinished: the frames so far, or 0 */
    __u64 kernel_stack; /* or 0 */
    __u64 python_stack; /* or 0 */
    __u64 thread_pointer;
    __u64 first_pooled; /* the thread pointer of libomp's first worker with no team, or 0 */
    __u32 flags;
    __u32 cpu;
    __u32 allowed_cpus;
    __s32 system_call; /* or NO_SYSTEM_CALL */
    __u64 futex;
    __u32 futex_owner; /* if the futex is a glibc mutex's */
    __u32 migrations;  /* in all its life */
    __u64 owned_mutexes[WATCHED_MUTEXES];
    struct unwind_registers registers; /* the leaf's; if unfinished, the last frame's */
    struct table_thread slot;          /* may be cut off unless OBSERVED_SLOT is set */
};

static inline __u64 stack_hash_add(__u64 hash, __u64 word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
    return hash ^ hash >> 32;
}
