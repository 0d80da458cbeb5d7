/* Time by lock: who waited, for whom, and the exact counts where there are any. */
#pragma once

#include "profile/locks.h"
#include "query/selection.h"
#include "query/tally.h"

#define SEVERAL_PROCESSES UINT32_MAX

/* What a holder's place is. */
enum holder_evidence {
    HOLDERS_RUNNING,  /* where it was, as nothing shows where it took the lock */
    HOLDERS_DEDUCED,  /* where it took the lock, by its code */
    HOLDERS_RECORDED, /* where it took the lock, by the shim */
    HOLDER_EVIDENCES,
};

struct lock_summary {
    uint32_t id; /* of its first lock */
    /*
     * A group's counts are added up, and what its locks do not share is 0. A filter by thread,
     * region or time cannot apply to counts, and takes LOCK_COUNTED away.
     */
    struct lock lock;
    uint64_t spin_ns;              /* sampled: on a CPU, or ready for one */
    uint64_t sleep_ns;             /* sampled */
    uint64_t inferred_ns;          /* the part of those for which no holder was known */
    enum holder_evidence evidence; /* for most of `holders` */
    /* struct share, by place, largest first. NULL if no wait was sampled. */
    GArray *holders;
    GArray *running; /* the functions that the holders were in */
    GArray *waiters;
};

enum lock_grouping {
    LOCKS_APART,
    LOCKS_GROUPED, /* those from one place or one array, across processes too */
};

struct locks_summary {
    struct profile *profile;
    GArray *locks;     /* struct lock_summary, longest wait first */
    GArray *condvars;  /* likewise */
    GArray *deadlocks; /* struct deadlock */
    uint64_t wall_ns;  /* of the selection */
};

struct deadlock {
    const struct deadlock_step *steps; /* the profile's */
    uint32_t length;
};

/* Borrows the selection's profile. */
struct locks_summary *locks_summarize(const struct selection *selection,
                                      enum lock_grouping grouping);
void locks_summary_free(struct locks_summary *summary);
typedef struct locks_summary LocksSummary;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LocksSummary, locks_summary_free)

/* For a sentence: "the mutex pool.lock", "the critical section update". Free with g_free. */
char *lock_title(const struct profile *profile, const struct lock *lock);

/* The same for all locks of one group, and for no other lock. */
uint64_t lock_group_key(struct profile *profile, const struct lock *lock);

static inline uint64_t lock_wait_ns(const struct lock_summary *row)
{
    return row->spin_ns + row->sleep_ns;
}

/* Whether the holder could not be known. A busy lock can have none for most of its waiting. */
static inline bool lock_is_inferred(const struct lock_summary *row)
{
    return row->evidence != HOLDERS_RECORDED &&
           row->inferred_ns > lock_wait_ns(row) - lock_wait_ns(row) / 10;
}

static inline const struct lock_summary *lock_row(const GArray *rows, guint index)
{
    return &g_array_index(rows, struct lock_summary, index);
}

/* The thread that holds the lock of a step. */
static inline uint32_t deadlock_holder(const struct deadlock *deadlock, uint32_t step)
{
    return deadlock->steps[(step + 1) % deadlock->length].thread;
}
