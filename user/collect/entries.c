#include "collect/entries.h"

#define MAX_JUMPS 16

struct search {
    const struct image *image;
    enum construct_kind expected;
    struct entry current;
    struct entry best;
    /* For another library than a runtime. */
    callee_test *is_wanted;
    const void *data;
    unsigned ways;
};

static int rank_of(const struct search *search, enum construct_kind kind)
{
    return kind && kind == search->expected ? CONSTRUCT_FORK + 1 : (int)kind;
}

static void consider(struct search *search, struct construct construct, struct module *module,
                     const struct call *call)
{
    struct entry *best = &search->best;

    if (rank_of(search, construct.kind) > rank_of(search, best->construct.kind)) {
        *best = search->current;
        best->construct = construct;
        best->module = module;
        best->call = *call;
    } else if (construct.kind == best->construct.kind) {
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
    struct construct construct = construct_of(call->callee);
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
    if (!search->is_wanted && !is_own && construct.kind) {
        consider(search, construct, module, call);
        return;
    }
    if (!function && call->callee)
        function = find_import(search->image, call->callee, &module);
    if (function)
        search_function(search, module, function);
}

static void search_function(struct search *search, struct module *module, uint64_t function)
{
    struct entry *current = &search->current;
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

struct entry entry_of_call(const struct image *image, const struct code_point *caller,
                           enum construct_kind expected)
{
    struct search search = {.image = image, .expected = expected};

    if (caller->has_call)
        search_call(&search, caller->location.module, &caller->call);
    return search.best;
}

struct entry entry_of_function(const struct image *image, struct module *module, uint64_t function,
                               enum construct_kind expected)
{
    struct search search = {.image = image, .expected = expected};

    search_function(&search, module, function);
    return search.best;
}

bool entry_of_library(const struct image *image, const struct code_point *caller,
                      callee_test *is_wanted, const void *data, struct entry *entry)
{
    struct search search = {.image = image, .is_wanted = is_wanted, .data = data};

    if (caller->has_call)
        search_call(&search, caller->location.module, &caller->call);
    if (search.ways == 1)
        *entry = search.best;
    return search.ways == 1;
}
