/*
 * Attribution: from one process's threads at one tick to states, stitched stacks and blame.
 * It reads nothing but its arguments, and trusts nothing in a slot.
 */
#pragma once

#include "openmp/stack/shape.h"

struct team;

/* A worker's time in a region, or outside all of them, beside its opener's. */
struct region_balance {
    uint32_t region;
    int32_t ticks;     /* that the opener has had in excess */
    uint16_t presence; /* how often the worker has been in the team lately */
    bool is_solo;      /* the team has no room for it */
};

#define REGION_BALANCES 64

/* What is carried from tick to tick. The caller fills the first part and zeroes the rest. */
struct thread_memory {
    uint32_t serial;
    uint32_t creator; /* a serial, or 0 */
    uint32_t own_tid;
    bool is_main;

    bool is_worker;
    bool is_helper;
    bool is_primary;
    bool knows_primary;       /* it has been attributed as a worker */
    bool last_try_failed;     /* for a lock, in a spin loop */
    uint32_t opener;          /* a worker's: the serial of the thread whose team it was last in */
    uint32_t level;           /* which of the opener's regions that was */
    uint32_t region;          /* the outermost that it was last in */
    uint64_t fork_site;       /* of the outermost region that it has open, or 0 */
    uint64_t fork_since_tick; /* the first tick with that value */
    const struct module *runtime; /* a worker's own; else the one that it last forked in */
    uint32_t balance_count;
    struct region_balance balances[REGION_BALANCES];
};

enum system_call_kind {
    NO_CALL,
    CALL_FUTEX_WAIT,
    CALL_FUTEX_WAKE,
    CALL_OTHER,
};

/* What a thread shows of glibc's mutexes without a shim. */
struct mutex_view {
    uint64_t awaited;      /* its futex, or 0 */
    uint32_t owner;        /* of that mutex, as the thread was observed; or 0 */
    bool owner_is_current; /* and not as old as the thread's sleep */
    const __u64 *owned;
    uint32_t owned_count;
};

struct thread_view {
    struct thread_memory *memory;
    uint32_t thread; /* in the profile */
    struct shape *shape;
    const struct table_thread *slot; /* or NULL */
    const uint32_t *kernel_frames;   /* root first */
    uint32_t kernel_depth;
    uint8_t cpu_flags; /* of enum context_flag */
    bool was_woken;
    bool holds_gil;
    uint32_t still_ticks; /* as in struct sample */
    /* For those too. Attribution sets it for a sleeper that is of no concern to any team. */
    bool is_charged_ahead;
    enum system_call_kind call;
    enum spin_kind spin; /* the shape's, unless it was seen not to wait there */
    uint64_t observed_ns;
    uint64_t observed_tick; /* the first at which it was where it is */
    struct mutex_view mutex;
    uint64_t thread_pointer;
    uint64_t first_pooled; /* the thread pointer of libomp's first worker with no team, or 0 */
    const void *data;      /* the caller's */

    /* Attribution fills the rest. */
    struct team *joined;         /* the team that it works in without showing the fork */
    struct team *opened;         /* shape->opened_count of them */
    struct team *team;           /* the innermost */
    struct thread_view *primary; /* whose pool it belongs to; itself if it is no worker */
    uint32_t pool_size;          /* on a primary */
    bool is_placed;
    bool is_resting;         /* as in struct context */
    bool awaits_serial_code; /* whatever its opener's sample shows */
    enum state state;
    uint32_t stack;
    uint32_t construct;
    struct thread_view *next_waiter; /* that waits alike, or NULL */
    uint32_t context;                /* of its MEASURE_TIME */
    struct table_lock awaited;       /* in STATE_LOCK. Its address is 0 if it is not known */
    uint32_t lock;
    const struct thread_view *holder; /* or NULL; one of them, for a read lock */
};

struct lock_namer {
    /* The profile's id for waiter->awaited. */
    uint32_t (*identify)(void *data, const struct thread_view *waiter);
    /*
     * A stack that ends where the thread took the waiter's lock, or 0. With no `held`, only the
     * thread's code can say whether it did.
     */
    uint32_t (*locate)(void *data, const struct thread_view *thread,
                       const struct thread_view *waiter, const struct table_lock *held);
    /* A stack that ends where the thread entered the critical section that it is in, or 0. */
    uint32_t (*find_section)(void *data, const struct thread_view *thread);
    /* Whether the wait will end by itself. */
    bool (*has_deadline)(void *data, const struct thread_view *waiter);
    void *data;
};

/* One for each process. */
struct attribution;

struct attribution *attribution_new(struct profile *profile, const struct lock_namer *locks);
void attribution_free(struct attribution *attribution);

/* Charges the profile one period for each view, the blame for those that wait, and the wall time.
 */
void attribute_snapshot(struct attribution *attribution, uint64_t tick, struct thread_view *views,
                        size_t count);

/* Before attribution: whether a thread that was charged ahead can be its lock's holder or its
 * opener. */
bool thread_may_involve_bystanders(const struct thread_view *view);

/* Charges occurrences of the extra event, stitched as the recent snapshots suggest. */
void attribute_event(struct attribution *attribution, uint64_t tick, struct thread_view *view,
                     uint64_t occurrences);

/* Whether the thread has been seen to be a worker or a primary thread. */
static inline bool thread_is_openmp(const struct thread_memory *memory)
{
    return !memory->is_helper && (memory->is_worker || memory->is_primary);
}
