#include "openmp/stack/runtime_calls.h"

#define MAX_JUMPS 16

struct search {
    const struct image *image;
    enum entry_kind expected;
    struct runtime_call current;
    struct runtime_call best;
    /* For another library than a runtime. */
    callee_test *is_wanted;
    const void *data;
    unsigned ways;
};

static int rank_of(const struct search *search, enum entry_kind kind)
{
    return kind && kind == search->expected ? ENTRY_FORK + 1 : (int)kind;
}

static void consider(struct search *search, struct entry_point entry_point, struct module *module,
                     const struct call *call)
{
    struct runtime_call *best = &search->best;

    if (rank_of(search, entry_point.kind) > rank_of(search, best->entry_point.kind)) {
        *best = search->current;
        best->entry_point = entry_point;
        best->module = module;
        best->call = *call;
    } else if (entry_point.kind == best->entry_point.kind) {
        /* Either may have been taken, so only what they agree on is known. */
        if (call->body != best->call.body)
            best->call.body = NULL;
        if (call->team_size != best->call.team_size)
            best->call.team_size = 0;
        if (call->lock != best->call.lock)
            best->call.lock = 0;
    }
}

static uint64_t find_import(const struct image *image, const char *name, struct module **module)
{
    for (guint i = 0; i < image->space.mappings->len; i++) {
        struct module *candidate = g_array_index(image->space.mappings, struct mapping, i).module;
        uint64_t address = candidate ? module_find_export(candidate, name) : 0;

        if (address && module_role(candidate, address) == CODE_PROGRAM) {
            *module = candidate;
            return address;
        }
    }
    return 0;
}

static void search_function(struct search *search, struct module *module, uint64_t function);

static void search_call(struct search *search, struct module *module, const struct call *call)
{
    struct entry_point entry_point = entry_point_of(call->callee);
    uint64_t function = call->target;
    /* A program may have an omp_ or mpi_ function of its own. */
    bool is_own = function && module_role(module, function) == CODE_PROGRAM;

    if (search->is_wanted && !is_own && search->is_wanted(call->callee, search->data)) {
        search->best = search->current;
        search->best.module = module;
        search->best.call = *call;
        search->ways++;
        return;
    }
    if (!search->is_wanted && !is_own && entry_point.kind) {
        consider(search, entry_point, module, call);
        return;
    }
    if (!function && call->callee)
        function = find_import(search->image, call->callee, &module);
    if (function)
        search_function(search, module, function);
}

static void search_function(struct search *search, struct module *module, uint64_t function)
{
    struct runtime_call *current = &search->current;
    struct call jumps[MAX_JUMPS];

    if (current->jump_count == MAX_TAIL_CALLS)
        return;

    size_t count = calls_tail_jumps(module, function, jumps, MAX_JUMPS);
    for (size_t i = 0; i < count; i++) {
        current->jumps[current->jump_count++] =
            (struct code_location){module, jumps[i].address, true};
        search_call(search, module, &jumps[i]);
        current->jump_count--;
    }
}

struct runtime_call runtime_call_from(const struct image *image, const struct code_point *caller,
                                      enum entry_kind expected)
{
    struct search search = {.image = image, .expected = expected};

    if (caller->has_call)
        search_call(&search, caller->location.module, &caller->call);
    return search.best;
}

struct runtime_call runtime_call_through(const struct image *image, struct module *module,
                                         uint64_t function, enum entry_kind expected)
{
    struct search search = {.image = image, .expected = expected};

    search_function(&search, module, function);
    return search.best;
}

bool library_call_from(const struct image *image, const struct code_point *caller,
                       callee_test *is_wanted, const void *data, struct runtime_call *entry)
{
    struct search search = {.image = image, .is_wanted = is_wanted, .data = data};

    if (caller->has_call)
        search_call(&search, caller->location.module, &caller->call);
    if (search.ways == 1)
        *entry = search.best;
    return search.ways == 1;
}
