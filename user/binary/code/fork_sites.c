/*
 * One search of the file's code finds the functions that may fork. A large library has thousands,
 * so each is decoded only when a question is about an address that it holds or loads.
 */
#include "binary/code/fork_sites.h"

#include "binary/code/arguments.h"
#include "binary/code/callee.h"
#include "binary/code/references.h"
#include "binary/module_private.h"
#include "binary/symbols/names.h"

struct entry_point {
    const char *pattern;
    enum body_kind kind;
    unsigned body_argument;
    bool takes_location;
};

struct forker {
    struct range range;
    GArray *sites; /* struct fork_site; NULL until it is decoded */
};

struct load {
    struct range address; /* only its start counts */
    guint forker;
};

struct fork_index {
    GArray *targets;     /* uint64_t: the ways to an entry point */
    bool has_slot;       /* among those, so that a call through a register may be a fork */
    GArray *forkers;     /* struct forker, sorted */
    GArray *loads;       /* struct load, sorted; NULL for code at a fixed address */
    GHashTable *by_body; /* an entry that was asked about -> GArray of struct fork_site */
    GArray *all;         /* NULL until it is asked for */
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

/* Where forks were merged into one call, each path loads its body and its location together. */
static uint64_t location_of(const struct value *body, const struct values *locations)
{
    const struct value *nearest = NULL;

    for (size_t i = 0; i < locations->count; i++) {
        const struct value *location = &locations->list[i];
        uint64_t distance =
            MAX(location->set_at, body->set_at) - MIN(location->set_at, body->set_at);

        if (locations->count > 1 && distance > ARCH_ADDRESS_LOAD_SIZE)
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

static const GArray *sites_in(struct module *module, const struct fork_index *index,
                              struct forker *forker)
{
    if (forker->sites)
        return forker->sites;
    forker->sites = g_array_new(false, false, sizeof(struct fork_site));

    struct code *code = code_decode_function(module, forker->range.start);
    for (uint32_t i = 0; code && i < code->instructions->len; i++) {
        uint64_t target = code_instruction(code, i)->target;

        if (leaves_function(code, i) &&
            (target ? references_has_target(index->targets, target) : index->has_slot))
            add_call(module, code, i, forker->sites);
    }
    code_free(code);
    return forker->sites;
}

static struct forker *forker_at(const struct fork_index *index, guint number)
{
    return &g_array_index(index->forkers, struct forker, number);
}

static void find_forkers(struct module *module, struct fork_index *index)
{
    GArray *segments = module_file(module)->segments;
    g_autoptr(GArray) references = g_array_new(false, false, sizeof(uint64_t));
    uint64_t searched_until = 0;

    for (size_t i = 0; i < segments->len; i++) {
        const struct segment *segment = &g_array_index(segments, struct segment, i);

        if (segment->executable)
            references_find(module, segment->range, index->targets, references);
    }
    for (size_t i = 0; i < references->len; i++) {
        uint64_t address = g_array_index(references, uint64_t, i);
        struct forker forker = {0};

        if (address < searched_until || module_role(module, address) != CODE_PROGRAM ||
            !module_function(module, address, &forker.range.start, &forker.range.end) ||
            forker.range.end - forker.range.start > MAX_FUNCTION_SIZE)
            continue;
        g_array_append_val(index->forkers, forker);
        searched_until = forker.range.end;
    }
}

static GArray *find_loads(struct module *module, const struct fork_index *index)
{
    GArray *loads = g_array_new(false, false, sizeof(struct load));
    g_autoptr(GArray) addresses = g_array_new(false, false, sizeof(uint64_t));

    for (guint i = 0; i < index->forkers->len; i++) {
        references_find_loaded(module, forker_at(index, i)->range, g_array_set_size(addresses, 0));
        for (guint at = 0; at < addresses->len; at++) {
            struct load load = {.address.start = g_array_index(addresses, uint64_t, at),
                                .forker = i};

            g_array_append_val(loads, load);
        }
    }
    ranges_sort(loads);
    return loads;
}

static void *new_index(struct module *module)
{
    struct fork_index *index = g_new0(struct fork_index, 1);
    GElf_Ehdr header;

    index->targets = callee_addresses(module, fork_sites_may_call, &index->has_slot);
    index->forkers = g_array_new(false, false, sizeof(struct forker));
    index->by_body = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    find_forkers(module, index);
    if (gelf_getehdr(module_file(module)->elf, &header) && header.e_type == ET_DYN)
        index->loads = find_loads(module, index);
    return index;
}

static void free_index(void *data)
{
    struct fork_index *index = data;

    for (guint i = 0; i < index->forkers->len; i++)
        g_clear_pointer(&forker_at(index, i)->sites, g_array_unref);
    g_array_unref(index->targets);
    g_array_unref(index->forkers);
    g_clear_pointer(&index->loads, g_array_unref);
    g_hash_table_unref(index->by_body);
    g_clear_pointer(&index->all, g_array_unref);
    g_free(index);
}

static struct fork_index *index_of(struct module *module)
{
    return module_cache(module, CACHE_FORK_SITES, new_index, free_index);
}

GArray *fork_sites_all(struct module *module)
{
    struct fork_index *index = index_of(module);

    if (index->all)
        return index->all;
    index->all = g_array_new(false, false, sizeof(struct fork_site));
    for (guint i = 0; i < index->forkers->len; i++) {
        const GArray *sites = sites_in(module, index, forker_at(index, i));

        g_array_append_vals(index->all, sites->data, sites->len);
    }
    ranges_sort(index->all);
    return index->all;
}

static void add_sites_of(uint64_t body, const GArray *sites, GArray *found)
{
    for (guint i = 0; i < sites->len; i++) {
        if (g_array_index(sites, struct fork_site, i).body == body)
            g_array_append_val(found, g_array_index(sites, struct fork_site, i));
    }
}

static GArray *find_sites_of(struct module *module, const struct fork_index *index, uint64_t body)
{
    GArray *found = g_array_new(false, false, sizeof(struct fork_site));

    if (!index->loads) {
        GArray *all = fork_sites_all(module);
        const struct fork_site *site = ranges_floor(all, body);

        for (; site && site >= (struct fork_site *)all->data && site->body == body; site--)
            g_array_prepend_val(found, *site);
        return found;
    }

    const struct load *loads = (const void *)index->loads->data;
    const struct load *before = ranges_floor(index->loads, body - 1);
    size_t first = before ? before + 1 - loads : 0;
    for (size_t i = first; i < index->loads->len && loads[i].address.start == body; i++) {
        if (i == first || loads[i].forker != loads[i - 1].forker)
            add_sites_of(body, sites_in(module, index, forker_at(index, loads[i].forker)), found);
    }
    return found;
}

const struct fork_site *fork_sites_of(struct module *module, uint64_t body, size_t *count)
{
    struct fork_index *index = index_of(module);
    GArray *sites = g_hash_table_lookup(index->by_body, GSIZE_TO_POINTER(body));

    if (!sites) {
        sites = find_sites_of(module, index, body);
        g_hash_table_insert(index->by_body, GSIZE_TO_POINTER(body), sites);
    }
    *count = sites->len;
    return sites->len ? &g_array_index(sites, struct fork_site, 0) : NULL;
}

const struct fork_site *fork_site_at(struct module *module, uint64_t call)
{
    struct fork_index *index = index_of(module);
    struct forker *forker = ranges_find(index->forkers, call);
    const GArray *sites = forker ? sites_in(module, index, forker) : NULL;
    const struct fork_site *only = NULL;

    for (size_t i = 0; sites && i < sites->len; i++) {
        const struct fork_site *site = &g_array_index(sites, struct fork_site, i);

        if (site->call != call)
            continue;
        if (only)
            return NULL;
        only = site;
    }
    return only;
}
