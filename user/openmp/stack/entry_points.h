/* What the entry points of the OpenMP runtimes and of pthreads mean. */
#pragma once

#include "abi/table.h"

/* In the order in which they are preferred, where a function has several tail calls. */
enum entry_kind {
    ENTRY_NONE,  /* not an entry point */
    ENTRY_OTHER, /* one that waits for no one */
    ENTRY_SERIALIZED,
    ENTRY_PTHREAD_LOCK,
    ENTRY_LOCK,
    ENTRY_DOACROSS,
    ENTRY_DEPEND,
    ENTRY_TASKWAIT,
    ENTRY_REDUCE,
    ENTRY_BARRIER,
    ENTRY_JOIN,
    ENTRY_FORK,
};

struct entry_point {
    enum entry_kind kind;
    enum table_lock_kind lock;
};

/* name may be NULL. */
struct entry_point entry_point_of(const char *name);
