#include "binary/code/call_targets.h"

#include "binary/code/calls.h"
#include "binary/module_private.h"

#define MAX_TAIL_CALLS 8

/* They are kept, as a search through a stack asks about the same calls at every sample. */
struct call_targets {
    uint64_t return_address;
    bool is_anywhere;
    uint32_t count;
    struct {
        uint64_t address; /* in the same file, or else 0 */
        const char *name;
    } each[];
};

static void *new_table(G_GNUC_UNUSED struct module *module)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
}

static struct call_targets *find_targets(struct module *module, uint64_t return_address)
{
    struct call calls[1 + MAX_TAIL_CALLS];
    uint32_t count = calls_decode(module, return_address, calls);

    if (count && calls->target)
        count += calls_tail_jumps(module, calls->target, calls + 1, MAX_TAIL_CALLS);

    struct call_targets *targets = g_malloc0(sizeof(*targets) + count * sizeof(*targets->each));
    targets->return_address = return_address;
    targets->count = count;
    for (uint32_t i = 0; i < count; i++) {
        targets->is_anywhere |= calls[i].indirect;
        targets->each[i].address = calls[i].target;
        targets->each[i].name = calls[i].callee;
    }
    return targets;
}

static const struct call_targets *targets_of(struct module *module, uint64_t return_address)
{
    GHashTable *known =
        module_cache(module, CACHE_CALL_TARGETS, new_table, (GDestroyNotify)g_hash_table_unref);
    struct call_targets *targets = g_hash_table_lookup(known, &return_address);

    if (!targets) {
        targets = find_targets(module, return_address);
        g_hash_table_add(known, targets);
    }
    return targets;
}

bool call_reaches(struct module *module, uint64_t return_address, struct module *called,
                  uint64_t address)
{
    const struct call_targets *targets = targets_of(module, return_address);
    uint64_t start;
    uint64_t end;

    if (targets->is_anywhere)
        return true;
    if (!targets->count || !called || !module_function(called, address, &start, &end))
        return false;
    for (uint32_t i = 0; i < targets->count; i++) {
        uint64_t target = targets->each[i].address;
        const char *name = targets->each[i].name;

        if (target ? module == called && target == start
                   : name && module_find_export(called, name) == start)
            return true;
    }
    return false;
}
