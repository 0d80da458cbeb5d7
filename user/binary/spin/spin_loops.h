/* Loops that do nothing but wait for another thread, told by what they do. */
#pragma once

#include "binary/spin/machine.h"

/* Of two that fit, the later counts. */
enum spin_kind {
    SPIN_NONE,
    SPIN_DELAY, /* it lets time pass: it relaxes and polls nothing, or polls and reads a clock */
    SPIN_FLAG,
    SPIN_LOCK, /* it tries to take a lock */
};

struct spin_loop {
    enum spin_kind kind;
    uint64_t variable;        /* the static object that it waits on, or 0 */
    GHashTable *instructions; /* their addresses, with those in the functions that it calls */
    uint64_t dispatch;        /* the nearest jump through a table, or 0 */
    bool looks_first;         /* it tries for the lock only once that looks free */
    bool relaxes;
    bool works; /* it is a loop, and no wait */
};

/* For the instruction that starts at address. Each is looked into once. */
const struct spin_loop *spin_loop_at(struct module *module, uint64_t address);

static inline bool spin_loop_holds(const struct spin_loop *loop, uint64_t address)
{
    return g_hash_table_contains(loop->instructions, GSIZE_TO_POINTER(address));
}

/* Whether a loop that calls this function can be a spin loop. name may be NULL. */
bool spin_is_quiet_call(const char *name, enum quiet_call *effect);
