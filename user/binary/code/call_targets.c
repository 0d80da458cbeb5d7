#include "binary/code/call_targets.h"

#include "binary/code/calls.h"
#include "binary/code/code.h"
#include "binary/module_private.h"
#include "binary/unwind/unwind_rows.h"

#define MAX_TAIL_CALLS 8
#define MAX_TAIL_CALLS_IN_A_ROW 3

/* They are kept, as a search through a stack asks about the same calls at every sample. */
struct targets {
    uint64_t from; /* a call's return address, or the start of a function with these tail calls */
    bool has_pointer;
    size_t count;
    struct {
        uint64_t address; /* in the same file, or else 0 */
        const char *name;
    } each[];
};

struct function {
    struct module *module;
    uint64_t start;
};

static void *new_table(G_GNUC_UNUSED struct module *module)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
}

static GHashTable *table_of(struct module *module, enum module_cache which)
{
    return module_cache(module, which, new_table, (GDestroyNotify)g_hash_table_unref);
}

static struct targets *keep(GHashTable *known, uint64_t from, const struct call *calls,
                            size_t count)
{
    struct targets *targets = g_malloc(sizeof(*targets) + count * sizeof(*targets->each));

    *targets = (struct targets){from, .count = count};
    for (size_t i = 0; i < count; i++) {
        targets->has_pointer |= calls[i].indirect;
        targets->each[i].address = calls[i].target;
        targets->each[i].name = calls[i].callee;
    }
    g_hash_table_add(known, targets);
    return targets;
}

static const struct targets *targets_of_call(struct module *module, uint64_t return_address)
{
    GHashTable *known = table_of(module, CACHE_CALL_TARGETS);
    const struct targets *targets = g_hash_table_lookup(known, &return_address);
    struct call call;

    return targets
               ?: keep(known, return_address, &call, calls_decode(module, return_address, &call));
}

/* A computed jump is a switch for as long as the function has its frame. */
static bool jumps_by_pointer(struct function function)
{
    const struct code *code = code_of_function(function.module, function.start);

    for (guint i = 0; code && i < code->table_jumps->len; i++) {
        uint32_t jump = g_array_index(code->table_jumps, uint32_t, i);
        const struct unwind_row *row =
            unwind_row_at(function.module, code_instruction(code, jump)->range.start);

        if (row && unwind_has_no_frame(row))
            return true;
    }
    return false;
}

static const struct targets *targets_of_jumps(struct function function)
{
    GHashTable *known = table_of(function.module, CACHE_JUMP_TARGETS);
    struct targets *targets = g_hash_table_lookup(known, &function.start);
    struct call jumps[MAX_TAIL_CALLS];

    if (!targets) {
        targets = keep(known, function.start, jumps,
                       calls_tail_jumps(function.module, function.start, jumps, MAX_TAIL_CALLS));
        targets->has_pointer |= jumps_by_pointer(function);
    }
    return targets;
}

/* An import is looked for in the goal's file. */
static enum way_in way_to(struct function goal,
                          struct module *module, /* NOLINT(misc-no-recursion) */
                          const struct targets *targets, int jumps_left)
{
    enum way_in way = targets->has_pointer ? BY_POINTER : NO_WAY;

    for (size_t i = 0; i < targets->count && way != BY_NAME; i++) {
        struct function next = {module, targets->each[i].address};

        if (!next.start && targets->each[i].name && goal.module)
            next = (struct function){goal.module,
                                     module_find_export(goal.module, targets->each[i].name)};
        if (!next.start)
            continue;
        if (next.module == goal.module && next.start == goal.start)
            return BY_NAME;

        enum way_in further =
            jumps_left ? way_to(goal, next.module, targets_of_jumps(next), jumps_left - 1) : NO_WAY;
        way = MAX(way, further);
    }
    return way;
}

enum way_in call_reaches(struct module *module, uint64_t return_address, struct module *called,
                         uint64_t address)
{
    struct function goal = {called, 0};
    uint64_t end;

    if (called && !module_function(called, address, &goal.start, &end))
        goal = (struct function){0};
    return way_to(goal, module, targets_of_call(module, return_address), MAX_TAIL_CALLS_IN_A_ROW);
}
