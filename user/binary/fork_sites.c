#include "binary/fork_sites.h"

#include "binary/callee.h"
#include "binary/decode.h"
#include "binary/imports.h"
#include "binary/module_private.h"
#include "binary/names.h"
#include "binary/references.h"

/* In bytes: the length of one instruction that loads an address. */
#define NEIGHBOURING_LOADS 7

struct entry_point {
    const char *pattern;
    enum body_kind kind;
    unsigned body_argument;
    bool takes_location;
};

static const struct entry_point entry_points[] = {
    {"GOMP_parallel", BODY_PARALLEL, 0, false},
    {"GOMP_parallel_start", BODY_PARALLEL, 0, false},
    {"GOMP_parallel_loop_*", BODY_PARALLEL, 0, false},
    {"GOMP_parallel_sections*", BODY_PARALLEL, 0, false},
    {"GOMP_parallel_reductions", BODY_PARALLEL, 0, false},
    {"GOMP_teams_reg", BODY_PARALLEL, 0, false},
    {"GOMP_task", BODY_TASK, 0, false},
    {"GOMP_taskloop*", BODY_TASK, 0, false},
    {"GOMP_target_ext", BODY_TASK, 1, false},
    {"__kmpc_fork_*", BODY_PARALLEL, 2, true},
    {"__kmpc_omp_task_alloc", BODY_TASK, 5, true},
    {"__kmpc_omp_target_task_alloc", BODY_TASK, 5, true},
};

static const struct entry_point *entry_point_named(const char *name)
{
    if (!name || !(g_str_has_prefix(name, "GOMP_") || g_str_has_prefix(name, "__kmpc_")))
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(entry_points); i++) {
        if (name_matches(name, entry_points[i].pattern))
            return &entry_points[i];
    }
    return NULL;
}

bool fork_sites_may_call(const char *callee)
{
    return entry_point_named(callee);
}

static void add_stubs(struct module *module, GArray *targets)
{
    GArray *sections = imports_stub_sections(module);

    for (size_t i = 0; i < sections->len; i++) {
        const struct range *section = &g_array_index(sections, struct range, i);

        for (uint64_t stub = section->start; stub < section->end; stub += STUB_ALIGNMENT) {
            const struct import *import = import_of_stub(module, stub);

            if (import && entry_point_named(import->name))
                g_array_append_val(targets, stub);
        }
    }
}

/* Every address by which the file can reach an entry point: slots, stubs and definitions. */
static GArray *entry_point_addresses(struct module *module)
{
    GArray *targets = g_array_new(false, false, sizeof(uint64_t));
    GArray *imports = imports_all(module);
    const struct symbol_table *symbols = module_symbols(module);
    bool imports_any = false;

    for (size_t i = 0; i < imports->len; i++) {
        const struct import *import = &g_array_index(imports, struct import, i);

        if (!entry_point_named(import->name))
            continue;
        imports_any = true;
        if (!import->is_for_stub)
            g_array_append_val(targets, import->slot);
    }
    if (imports_any)
        add_stubs(module, targets);
    for (size_t i = 0; symbols->may_name_runtime && i < symbols->functions->len; i++) {
        const struct symbol *symbol = &g_array_index(symbols->functions, struct symbol, i);

        if (entry_point_named(symbol->name))
            g_array_append_val(targets, symbol->range.start);
    }
    return targets;
}

/* Where forks were merged into one call, each path loads its body and its location together. */
static uint64_t location_of(const struct value *body, const struct values *locations)
{
    const struct value *nearest = NULL;

    for (size_t i = 0; i < locations->count; i++) {
        const struct value *location = &locations->list[i];
        uint64_t distance =
            MAX(location->set_at, body->set_at) - MIN(location->set_at, body->set_at);

        if (locations->count > 1 && distance > NEIGHBOURING_LOADS)
            continue;
        if (nearest)
            return 0;
        nearest = location;
    }
    return nearest ? nearest->number : 0;
}

static void add_call(struct module *module, const struct code *code, uint32_t index, GArray *sites)
{
    const struct entry_point *entry = entry_point_named(callee_of(module, code, index).name);

    if (!entry)
        return;
    struct values bodies = decode_argument(module, code, index, entry->body_argument);
    struct values locations =
        entry->takes_location ? decode_argument(module, code, index, 0) : (struct values){0};
    for (size_t i = 0; i < bodies.count; i++) {
        struct fork_site site = {
            .body = bodies.list[i].number,
            .call = code_instruction(code, index)->range.start,
            .body_loaded_at = bodies.list[i].set_at,
            .location = location_of(&bodies.list[i], &locations),
            .kind = entry->kind,
        };

        if (module_starts_function(module, site.body))
            g_array_append_val(sites, site);
    }
}

static bool may_go_to(const struct instruction *instruction, const GArray *targets)
{
    return !instruction->target || references_has_target(targets, instruction->target);
}

static void add_functions(struct module *module, const GArray *targets, GArray *references,
                          GArray *sites)
{
    uint64_t searched_until = 0;

    for (size_t i = 0; i < references->len; i++) {
        uint64_t address = g_array_index(references, uint64_t, i);

        if (address < searched_until || module_role(module, address) != CODE_PROGRAM)
            continue;
        struct code *code = code_decode_function(module, address);
        if (!code)
            continue;
        for (uint32_t index = 0; index < code->instructions->len; index++) {
            if (leaves_function(code, index) && may_go_to(code_instruction(code, index), targets))
                add_call(module, code, index, sites);
        }
        searched_until = code->range.end;
        code_free(code);
    }
}

static int compare_bodies(const void *left, const void *right)
{
    const struct fork_site *a = left;
    const struct fork_site *b = right;

    return (a->body > b->body) - (a->body < b->body);
}

static void *find_sites(struct module *module)
{
    GArray *sites = g_array_new(false, false, sizeof(struct fork_site));
    GArray *segments = module_file(module)->segments;
    g_autoptr(GArray) targets = entry_point_addresses(module);
    g_autoptr(GArray) references = g_array_new(false, false, sizeof(uint64_t));

    for (size_t i = 0; i < segments->len; i++) {
        const struct segment *segment = &g_array_index(segments, struct segment, i);

        if (segment->executable)
            references_find(module, segment->range, targets, references);
    }
    add_functions(module, targets, references, sites);
    g_array_sort(sites, compare_bodies);
    return sites;
}

GArray *fork_sites_all(struct module *module)
{
    return module_cache(module, CACHE_FORK_SITES, find_sites, (GDestroyNotify)g_array_unref);
}

const struct fork_site *fork_sites_of(struct module *module, uint64_t body, size_t *count)
{
    GArray *sites = fork_sites_all(module);
    struct fork_site key = {.body = body};
    guint first;

    *count = 0;
    if (!g_array_binary_search(sites, &key, compare_bodies, &first))
        return NULL;
    const struct fork_site *all = &g_array_index(sites, struct fork_site, 0);
    while (first && all[first - 1].body == body)
        first--;
    while (first + *count < sites->len && all[first + *count].body == body)
        ++*count;
    return &all[first];
}

const struct fork_site *fork_site_at(struct module *module, uint64_t call)
{
    GArray *sites = fork_sites_all(module);
    const struct fork_site *only = NULL;

    for (size_t i = 0; i < sites->len; i++) {
        const struct fork_site *site = &g_array_index(sites, struct fork_site, i);

        if (site->call != call)
            continue;
        if (only)
            return NULL;
        only = site;
    }
    return only;
}
