/* What the entry points of the OpenMP runtimes and of pthreads mean. */
#pragma once

#include "ompt-shim/table.h"

/* In the order in which they are preferred, where a function has several tail calls. */
enum construct_kind {
    CONSTRUCT_NONE,  /* not an entry point */
    CONSTRUCT_OTHER, /* one that waits for no one */
    CONSTRUCT_SERIALIZED,
    CONSTRUCT_PTHREAD_LOCK,
    CONSTRUCT_LOCK,
    CONSTRUCT_DOACROSS,
    CONSTRUCT_DEPEND,
    CONSTRUCT_TASKWAIT,
    CONSTRUCT_REDUCE,
    CONSTRUCT_BARRIER,
    CONSTRUCT_JOIN,
    CONSTRUCT_FORK,
};

struct construct {
    enum construct_kind kind;
    enum table_lock_kind lock;
};

/* name may be NULL. */
struct construct construct_of(const char *name);
