/*
 * A profile's locks, condition variables and deadlocks. Sampled waiting is in the totals, whose
 * contexts name a lock by its id. Exact counts are here.
 */
#pragma once

#include "profile/profile.h"

/* The root of a context's lock_site that was worked out from the code, and not recorded. */
#define DEDUCED_MARKER "[deduced]"

/* The numbers of these enums are part of the file format. */
enum lock_kind {
    LOCK_CRITICAL,
    LOCK_ORDERED,
    LOCK_ATOMIC,
    LOCK_OMP,
    LOCK_OMP_NEST,
    LOCK_MUTEX,
    LOCK_RWLOCK,
    LOCK_SPIN,
    LOCK_CONDVAR,
    LOCK_LIBC,      /* one that a system library takes for itself */
    LOCK_SPIN_LOOP, /* a lock word or a flag that the program's own code spins on */
    LOCK_GIL,
    LOCK_KIND_COUNT,
};

enum lock_type {
    LOCK_TYPE_UNKNOWN,
    LOCK_TYPE_NORMAL,
    LOCK_TYPE_RECURSIVE,
    LOCK_TYPE_ERRORCHECK,
    LOCK_TYPE_ADAPTIVE,
    LOCK_TYPE_PREFER_READER,
    LOCK_TYPE_PREFER_WRITER,
    LOCK_TYPE_PREFER_WRITER_NONRECURSIVE,
    LOCK_TYPE_COUNT,
};

enum lock_protocol {
    LOCK_PROTOCOL_UNKNOWN,
    LOCK_PROTOCOL_NONE,
    LOCK_PROTOCOL_INHERIT,
    LOCK_PROTOCOL_PROTECT,
    LOCK_PROTOCOL_COUNT,
};

enum lock_flag {
    LOCK_COUNTED = 1 << 0, /* the wrappers saw it: its counts and the other flags are known */
    LOCK_DESTROYED = 1 << 1,
    LOCK_REALTIME = 1 << 2,     /* a real-time thread used it */
    LOCK_INCONSISTENT = 1 << 3, /* unlocked by a thread that did not hold it, or the like */
    LOCK_ROBUST = 1 << 4,
    LOCK_PROCESS_SHARED = 1 << 5,
    LOCK_FIRST_USE = 1 << 6, /* no call created it: `created` is where it was first used */
};

/* Times are nanoseconds. An rwlock's first seven are its writers', and the next its readers'. */
enum lock_counter {
    COUNT_ACQUISITIONS,
    COUNT_CONTENDED, /* of a condition variable: waits that began while another thread waited */
    COUNT_TIMEOUTS,
    COUNT_WAIT,
    COUNT_MAX_WAIT,
    COUNT_HOLD,
    COUNT_MAX_HOLD,
    COUNT_READ_ACQUISITIONS,
    COUNT_READ_CONTENDED,
    COUNT_READ_TIMEOUTS,
    COUNT_READ_WAIT,
    COUNT_READ_MAX_WAIT,
    COUNT_READ_HOLD,
    COUNT_READ_MAX_HOLD,
    COUNT_OWNER_CHANGES,
    /* Condition variables alone. */
    COUNT_WAITS,
    COUNT_SIGNALS,
    COUNT_BROADCASTS,
    COUNT_UNHEARD,        /* signals and broadcasts while no thread waited */
    COUNT_CONTENDED_TIME, /* while several threads waited */
    COUNT_MAX_CONTENDED_TIME,
    LOCK_COUNTERS,
};

struct lock {
    uint64_t address; /* 0 if unknown */
    uint32_t process;
    uint32_t name;      /* a string; never 0 */
    uint32_t created;   /* a stack, or 0 */
    uint32_t instances; /* above 1 if the row stands for locks that took turns at its address */
    uint16_t flags;
    uint8_t kind;
    uint8_t type;
    uint8_t protocol;
    /* A maximum is UNKNOWN if it may date from before the recording. */
    int64_t counts[LOCK_COUNTERS];
};

/* One thread of a deadlock. It waits for the thread of the cycle's next step. */
struct deadlock_step {
    uint32_t position; /* 0 starts a new cycle */
    uint32_t thread;
    uint32_t lock;           /* which that thread holds; 0 for a barrier that it has not reached */
    uint32_t stack;          /* where the thread waits */
    uint32_t acquired;       /* a stack that ends where the holder took the lock, or 0 */
    bool has_unknown_holder; /* the steps are then a whole team, in no order */
};

/* Returns the new lock's id, which is never 0. */
uint32_t profile_add_lock(struct profile *profile, const struct lock *lock);

/* The row may be changed in place. The pointer is valid until a lock is added. */
struct lock *profile_lock(const struct profile *profile, uint32_t id);

/* One more than the highest id. */
uint32_t profile_lock_count(const struct profile *profile);

/* Such as "pool.locks[3]" or "from make_queue queue.c:12". NULL for id 0. */
const char *profile_lock_name(const struct profile *profile, uint32_t id);

/* struct deadlock_step: the cycles that held when each process was last seen. */
GArray *profile_deadlock_steps(const struct profile *profile);

/* If a process exits with 0, its team was not stuck: the unknown holder was another thread. */
void profile_drop_disproved_deadlocks(struct profile *profile);

/* As the JSON output spells them. The last two return NULL for what is unknown. */
const char *lock_kind_name(enum lock_kind kind);
const char *lock_type_name(enum lock_type type);
const char *lock_protocol_name(enum lock_protocol protocol);

static inline bool lock_counter_is_maximum(enum lock_counter counter)
{
    return counter == COUNT_MAX_WAIT || counter == COUNT_MAX_HOLD ||
           counter == COUNT_READ_MAX_WAIT || counter == COUNT_READ_MAX_HOLD ||
           counter == COUNT_MAX_CONTENDED_TIME;
}

/* Two values of a counter as one: their maximum or their sum, which cannot overflow. */
static inline int64_t lock_counts_combined(enum lock_counter counter, int64_t left, int64_t right)
{
    if (lock_counter_is_maximum(counter))
        return left == UNKNOWN || right == UNKNOWN ? UNKNOWN : MAX(left, right);
    return left > INT64_MAX - right ? INT64_MAX : left + right;
}
