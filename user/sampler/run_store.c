#include "sampler/run_store.h"

#include <glib.h>
#include <string.h>

#define BLOCK_BYTES (64 << 10)
#define WRITE_AHEAD_BYTES 2048

struct run_block {
    uint64_t last_tick; /* of any of its runs */
    size_t used;
    char bytes[BLOCK_BYTES];
};

struct run_store {
    struct run_block *filling;
    GPtrArray *full;
    GPtrArray *spare;
};

struct run_store *run_store_new(void)
{
    struct run_store *store = g_new(struct run_store, 1);

    *store = (struct run_store){g_new0(struct run_block, 1), g_ptr_array_new_with_free_func(g_free),
                                g_ptr_array_new_with_free_func(g_free)};
    return store;
}

void run_store_free(struct run_store *store)
{
    g_free(store->filling);
    g_ptr_array_unref(store->full);
    g_ptr_array_unref(store->spare);
    g_free(store);
}

static struct run_block *block_with_room(struct run_store *store)
{
    GPtrArray *spare = store->spare;

    if (store->filling->used + sizeof(struct stored_run) > BLOCK_BYTES) {
        g_ptr_array_add(store->full, store->filling);
        store->filling = spare->len ? g_ptr_array_steal_index_fast(spare, spare->len - 1)
                                    : g_new(struct run_block, 1);
        store->filling->last_tick = store->filling->used = 0;
    }
    return store->filling;
}

static size_t size_in_use(const struct observation *observation)
{
    if (!(observation->flags & OBSERVED_SLOT))
        return offsetof(struct observation, slot);
    return observation->slot.status.awaits_lock || observation->slot.status.held_count
               ? sizeof(*observation)
               : offsetof(struct observation, slot.awaited);
}

const struct stored_run *run_store_add(struct run_store *store, const struct tick_claim *claim)
{
    struct run_block *block = block_with_room(store);
    struct stored_run *run = (struct stored_run *)(block->bytes + block->used);
    size_t observed = size_in_use(claim->observation);

    prefetch_bytes(block->bytes + block->used + WRITE_AHEAD_BYTES, observed);
    run->woken = claim->woken;
    memcpy(run->name, claim->identity->name, sizeof(run->name));
    memcpy(&run->observation, claim->observation, observed);
    block->used += offsetof(struct stored_run, observation) + observed;
    block->last_tick = MAX(block->last_tick, claim->last_tick);
    return run;
}

void run_store_release(struct run_store *store, uint64_t last_tick)
{
    for (guint i = store->full->len; i-- > 0;) {
        if (((struct run_block *)store->full->pdata[i])->last_tick <= last_tick)
            g_ptr_array_add(store->spare, g_ptr_array_steal_index_fast(store->full, i));
    }
}
