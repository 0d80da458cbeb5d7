/*
 * The accounting behind every wrapper. A request is begun, may wait, and is granted or fails; a
 * release comes before the real unlock. So an exclusive holder updates its lock's record while it
 * holds that very lock, with plain stores.
 */
#pragma once

#include "ompt-shim/locks/libc.h"
#include "ompt-shim/locks/record.h"
#include "ompt-shim/locks/thread.h"
#include "ompt-shim/locks/wrapped.h"

#define WRAPPER SHIM_EXPORT INLINES_CALLS

enum access {
    ACCESS_EXCLUSIVE,
    ACCESS_RECURSIVE, /* exclusive, and its holder may take it again */
    ACCESS_READ,
    ACCESS_REPORTED, /* exclusive, but the release may be reported after the next acquisition */
};

/* Without a record, a slot or a table, the functions below do what they still can. */
struct request {
    struct table_lock lock;
    enum access access;
    __u32 tid;
    struct table_record *record;
    struct slot *slot;
    struct locking_thread *thread;
    __u64 wait_start; /* 0 if no wait was expected */
    __u64 count_before;
    bool contended;
    bool watches_count;
};

/* Does not set errno, and neither does any of the others. */
struct request request_begin(struct table_lock lock, enum access access);

/* The same where the table is published and the thread's slot, or NULL, is at hand. */
struct request request_begin_in(struct slot *slot, __u32 tid, struct table_lock lock,
                                enum access access);

/* The lock is known to be taken. */
void request_wait(struct request *request);

/* For a lock that cannot be tried: the record tells whether others hold it meanwhile. */
void request_may_wait(struct request *request);

void request_granted(struct request *request);

/* Grants or fails by the result of a pthread call, and returns that. */
int request_end(struct request *request, int result);

/* ACCESS_READ also releases a write lock. */
void lock_release(struct table_lock lock, enum access access);

/* Whether the calling thread is known to be its exclusive holder. */
bool lock_is_own(struct table_lock lock);

static inline enum access mutex_access(const pthread_mutex_t *mutex)
{
    bool recursive = (mutex_kind(mutex) & MUTEX_TYPE_MASK) == PTHREAD_MUTEX_RECURSIVE;

    return recursive ? ACCESS_RECURSIVE : ACCESS_EXCLUSIVE;
}
