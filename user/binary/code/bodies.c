/*
 * Each compiler says less than we need about a body's source function:
 *
 * - gcc nests the body's DIE in the function's, and names it FUNCTION._omp_fn.N.
 * - clang 19 names a region FUNCTION.omp_outlined, but not a task.
 * - flang names regions and tasks alike, FUNCTION..omp_par.N.
 * - clang 14 says nothing, and neither does a stripped file. There the function is the one that
 *   holds the fork site; if that is a body too, the search goes on from it.
 */
#include "binary/code/bodies.h"

#include <dwarf.h>

#include "binary/code/callee.h"
#include "binary/code/fork_sites.h"
#include "binary/code/location.h"
#include "binary/code/references.h"
#include "binary/symbols/names.h"

#define MAX_NESTED_BODIES 16

/* A body that may call or jump to an address. */
struct exit {
    uint64_t target; /* it comes first, so that these sort like ranges */
    const struct fork_site *site;
};

struct bodies {
    GArray *exits;       /* NULL until it is needed */
    GHashTable *found;   /* entry -> struct body */
    GHashTable *answers; /* any function's entry -> one of those, or NULL */
    GHashTable *assumed; /* entry -> struct body */
    GHashTable *inlined; /* the address of the call's DIE -> struct body */
};

static void *new_bodies(struct module *module G_GNUC_UNUSED)
{
    struct bodies *bodies = g_new0(struct bodies, 1);

    bodies->found = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    bodies->answers = g_hash_table_new(NULL, NULL);
    bodies->assumed = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    bodies->inlined = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return bodies;
}

static void free_bodies(void *data)
{
    struct bodies *bodies = data;

    g_clear_pointer(&bodies->exits, g_array_unref);
    g_hash_table_unref(bodies->found);
    g_hash_table_unref(bodies->answers);
    g_hash_table_unref(bodies->assumed);
    g_hash_table_unref(bodies->inlined);
    g_free(bodies);
}

static struct bodies *bodies_of(struct module *module)
{
    return module_cache(module, CACHE_BODIES, new_bodies, free_bodies);
}

static const char *symbol_at(struct module *module, uint64_t entry)
{
    const struct symbol *symbol = module_function_symbol(module, entry);
    Dwarf_Die calls[MAX_INLINE_DEPTH];

    if (symbol)
        return symbol->name;
    return source_calls_at(module, entry, calls) ? die_symbol(calls) : NULL;
}

static bool has_fork_site(struct module *module, uint64_t entry)
{
    size_t count;

    return fork_sites_of(module, entry, &count);
}

static bool is_body(struct module *module, uint64_t entry)
{
    const char *symbol = symbol_at(module, entry);

    return name_outlining(symbol) || has_fork_site(module, entry);
}

static bool transfers_to(struct module *module, uint64_t from, uint64_t to, bool by_call)
{
    const struct code *code = code_of_function(module, from);

    for (uint32_t i = 0; code && i < code->instructions->len; i++) {
        if (leaves_function(code, i) && (by_call || code_instruction(code, i)->flow != FLOW_CALL) &&
            callee_of(module, code, i).address == to)
            return true;
    }
    return false;
}

static GArray *find_exits(struct module *module)
{
    GArray *sites = fork_sites_all(module);
    GArray *exits = g_array_new(false, false, sizeof(struct exit));
    g_autoptr(GArray) targets = g_array_new(false, false, sizeof(uint64_t));

    for (guint i = 0; i < sites->len; i++) {
        const struct fork_site *site = &g_array_index(sites, struct fork_site, i);
        struct range range;

        if ((i && site[-1].body == site->body) ||
            !module_function(module, site->body, &range.start, &range.end) ||
            range.end - range.start > MAX_FUNCTION_SIZE)
            continue;
        references_find_exits(module, range, g_array_set_size(targets, 0));
        for (guint at = 0; at < targets->len; at++)
            g_array_append_vals(exits, &(struct exit){g_array_index(targets, uint64_t, at), site},
                                1);
    }
    ranges_sort(exits);
    return exits;
}

/* Sets *count. Those of one body lie together. */
static const struct exit *exits_to(struct module *module, uint64_t target, size_t *count)
{
    struct bodies *bodies = bodies_of(module);

    bodies->exits = bodies->exits ?: find_exits(module);

    const struct exit *last = ranges_floor(bodies->exits, target);
    const struct exit *before = ranges_floor(bodies->exits, target - 1);
    const struct exit *first = before ? before + 1 : (const struct exit *)bodies->exits->data;

    *count = last && last >= first ? last + 1 - first : 0;
    return first;
}

/* With -g clang makes two functions of a body. The inner one is left apart if it is not inlined. */
static uint64_t outer_part(struct module *module, uint64_t entry)
{
    if (name_outlining(symbol_at(module, entry)) != OUTLINED_INNER)
        return entry;

    size_t count;
    const struct exit *exits = exits_to(module, entry, &count);
    for (size_t i = 0; i < count; i++) {
        if (transfers_to(module, exits[i].site->body, entry, true))
            return exits[i].site->body;
    }
    return entry;
}

static bool owner_by_die(struct module *module, Dwarf_Die *body, const char *owner_symbol,
                         struct source_function *owner)
{
    struct debug_info *info = module_debug_info(module);
    Dwarf_Die scope = *body;
    bool found = false;

    for (int i = 0; i < MAX_NESTED_BODIES && !found && debug_info_scope(info, &scope, &scope); i++)
        found = dwarf_tag(&scope) == DW_TAG_subprogram && !name_outlining(die_symbol(&scope));
    if (!found && !(owner_symbol && debug_info_find_function(info, body, owner_symbol, &scope)))
        return false;
    *owner = source_function_of_die(module, &scope);
    return true;
}

/* What the body's own DIE or symbol says. With LTO, gcc leaves some bodies without a DIE. */
static bool declared_owner(struct module *module, uint64_t entry, struct source_function *owner)
{
    const char *symbol = symbol_at(module, entry);
    g_autofree char *owner_symbol = symbol && *symbol != '.' ? name_undecorated(symbol) : NULL;
    Dwarf_Die calls[MAX_INLINE_DEPTH];

    if (source_calls_at(module, entry, calls))
        return owner_by_die(module, calls, owner_symbol, owner);
    if (!owner_symbol)
        return false;
    const struct symbol *function = elf_symbols_function(module_symbols(module), owner_symbol,
                                                         module_function_symbol(module, entry));
    if (function) {
        *owner = source_calls_at(module, function->range.start, calls)
                     ? source_function_of_die(module, calls)
                     : source_function_at(module, function->range.start);
        return true;
    }
    /* It was inlined everywhere. DWARF may know it by its fork site; else its name will do. */
    size_t count;
    const struct fork_site *site = fork_sites_of(module, entry, &count);
    *owner = (struct source_function){module_keep(module, name_in_source(symbol)), {0}};
    return !site || source_calls_at(module, site->call, calls) < 2;
}

/* The innermost source function at address, unless only bodies are there. */
static bool function_holding(struct module *module, uint64_t address,
                             struct source_function *function)
{
    Dwarf_Die calls[MAX_INLINE_DEPTH];
    size_t count = source_calls_at(module, address, calls);

    if (!count && !is_body(module, source_function_entry(module, address))) {
        *function = source_function_at(module, address);
        return true;
    }
    while (count && source_outlining(module, &calls[count - 1]))
        count--;
    if (count)
        *function = source_function_of_die(module, &calls[count - 1]);
    return count;
}

/* Higher for a function that starts closer above the pragma. */
static uint32_t closeness(struct source_line declaration, struct source_line pragma)
{
    return declaration.file == pragma.file && declaration.line <= pragma.line ? declaration.line
                                                                              : 0;
}

/* A merged call or a hoisted load may have lost its inlined scope, so each gets a say. */
static bool owner_of_sites(struct module *module, const struct fork_site *sites, size_t count,
                           struct source_line pragma, struct source_function *owner)
{
    bool found = false;

    for (size_t i = 0; i < 2 * count; i++) {
        uint64_t address = i < count ? sites[i].call : sites[i - count].body_loaded_at;
        struct source_function function;

        if (!function_holding(module, address, &function))
            continue;
        if (!found ||
            closeness(function.declaration, pragma) > closeness(owner->declaration, pragma))
            *owner = function;
        found = true;
    }
    return found;
}

static struct source_function owner_of(struct module *module, uint64_t entry,
                                       struct source_line pragma)
{
    struct source_function owner;

    for (int depth = 0; depth < MAX_NESTED_BODIES; depth++) {
        size_t count;
        const struct fork_site *sites = fork_sites_of(module, entry, &count);

        if (declared_owner(module, entry, &owner) ||
            owner_of_sites(module, sites, count, pragma, &owner))
            return owner;
        if (!count)
            break;
        entry = outer_part(module, source_function_entry(module, sites->call));
    }
    return source_function_at(module, entry);
}

static void read_location(struct module *module, uint64_t address, struct body *body)
{
    struct location location = location_at(module, address, body->function);

    if (!location.line)
        return;
    body->pragma_line = location.line;
    body->file = body->file ?: location.file;
    body->function = location.function;
}

static struct body *new_body(enum body_kind kind, uint64_t entry, struct source_function owner,
                             struct source_line pragma)
{
    struct body *body = g_new(struct body, 1);

    *body = (struct body){
        .kind = kind,
        .address = entry,
        .function = owner.name,
        .file = owner.declaration.file ?: pragma.file,
        .function_line = owner.declaration.line,
        .pragma_line = pragma.line,
    };
    return body;
}

static enum body_kind kind_by_name(const char *symbol)
{
    return name_outlining(symbol) == OUTLINED_TASK_ENTRY ? BODY_TASK : BODY_PARALLEL;
}

/*
 * clang declares a body at its pragma. gcc declares nothing, but starts the line table there.
 * flang 19 does neither, and tells only the runtime.
 */
static struct body *describe(struct module *module, uint64_t entry)
{
    struct debug_info *info = source_debug_info(module, entry);
    Dwarf_Die calls[MAX_INLINE_DEPTH];
    struct source_line declared = source_calls_at(module, entry, calls)
                                      ? debug_info_declaration(info, calls)
                                      : (struct source_line){0};
    struct source_line pragma =
        declared.line || !info ? declared : debug_info_entry_line(info, entry);
    size_t count;
    const struct fork_site *site = fork_sites_of(module, entry, &count);
    enum body_kind kind = site ? site->kind : kind_by_name(symbol_at(module, entry));
    struct body *body = new_body(kind, entry, owner_of(module, entry, pragma), pragma);

    if (!declared.line && site && site->location)
        read_location(module, site->location, body);
    return body;
}

static struct body *find_body(struct module *module, uint64_t entry)
{
    GHashTable *found = bodies_of(module)->found;

    if (module_role(module, entry) != CODE_PROGRAM || !is_body(module, entry))
        return NULL;
    entry = outer_part(module, entry);
    struct body *body = g_hash_table_lookup(found, GSIZE_TO_POINTER(entry));
    if (!body) {
        body = describe(module, entry);
        g_hash_table_insert(found, GSIZE_TO_POINTER(entry), body);
    }
    return body;
}

const struct body *body_of_function(struct module *module, uint64_t entry)
{
    GHashTable *answers = bodies_of(module)->answers;
    void *body;

    if (!g_hash_table_lookup_extended(answers, GSIZE_TO_POINTER(entry), NULL, &body)) {
        body = find_body(module, entry);
        g_hash_table_insert(answers, GSIZE_TO_POINTER(entry), body);
    }
    return body;
}

const struct body *body_of_inlined_call(struct module *module, Dwarf_Die *call,
                                        struct source_function function)
{
    GHashTable *inlined = bodies_of(module)->inlined;
    struct debug_info *info = module_debug_info(module);
    const struct body *body = g_hash_table_lookup(inlined, call->addr);
    uint64_t entry = body ? 0 : debug_info_entry_of_copy(info, call);

    if (entry)
        body = body_of_function(module, entry);
    if (body)
        return body;
    struct body *described =
        new_body(kind_by_name(die_symbol(call)), 0, function, debug_info_declaration(info, call));
    g_hash_table_insert(inlined, call->addr, described);
    return described;
}

/* Sets *count to the number of bodies of this kind that jump to function, up to 2. */
static uint64_t body_jumping_to(struct module *module, uint64_t function, enum body_kind kind,
                                size_t *count)
{
    size_t exit_count;
    const struct exit *exits = exits_to(module, function, &exit_count);
    uint64_t last = 0;

    *count = 0;
    for (size_t i = 0; i < exit_count && *count < 2; i++) {
        const struct fork_site *site = exits[i].site;

        if (site->kind == kind && site->body != last &&
            transfers_to(module, site->body, function, false)) {
            last = site->body;
            ++*count;
        }
    }
    return last;
}

const struct body *symbols_body_jumping_to(struct module *module, uint64_t function,
                                           enum body_kind kind)
{
    size_t count;
    uint64_t entry = body_jumping_to(module, source_function_entry(module, function), kind, &count);

    return count == 1 ? body_of_function(module, entry) : NULL;
}

const struct body *symbols_assume_body(struct module *module, uint64_t address, enum body_kind kind)
{
    GHashTable *assumed = bodies_of(module)->assumed;
    uint64_t entry = source_function_entry(module, address);
    const struct body *body =
        body_of_function(module, entry) ?: g_hash_table_lookup(assumed, GSIZE_TO_POINTER(entry));
    size_t count;

    if (body)
        return body;
    if (module_role(module, entry) != CODE_PROGRAM || symbol_at(module, entry) ||
        body_jumping_to(module, entry, kind, &count))
        return NULL;
    struct body *described =
        new_body(kind, entry, source_function_at(module, entry), (struct source_line){0});
    g_hash_table_insert(assumed, GSIZE_TO_POINTER(entry), described);
    return described;
}
