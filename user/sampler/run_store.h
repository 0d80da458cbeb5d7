/*
 * Keeps observations from when they leave the buffers until their ticks are closed. A large team's
 * outgrow the CPU's caches, so they are cut to what counts and lie one after the other.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "abi/observation.h"
#include "base/prefetch.h"

/* A sampler's word that a thread was as observed for these ticks, counted from the clock's 0. */
struct tick_claim {
    uint64_t first_tick;
    uint64_t last_tick;
    uint64_t woken; /* a sleeper's: the last tick before it was woken, or 0 */
    const struct thread_identity *identity;
    const struct observation *observation;
};

/* Of the slot, only what its flag and its status vouch for is there. */
struct stored_run {
    uint64_t woken;
    char name[sizeof(((struct thread_identity *)0)->name)];
    struct observation observation;
};

struct run_store;

struct run_store *run_store_new(void);
void run_store_free(struct run_store *store);

/* The result is valid until the claim's last tick is released. */
const struct stored_run *run_store_add(struct run_store *store, const struct tick_claim *claim);
void run_store_release(struct run_store *store, uint64_t last_tick);

/* Fetches the parts that are read for every sample. */
static inline void stored_run_prefetch(const struct stored_run *run)
{
    prefetch_bytes(run, offsetof(struct stored_run, observation.owned_mutexes));
    prefetch_bytes(&run->observation.slot, offsetof(struct table_thread, parallel_id));
}
