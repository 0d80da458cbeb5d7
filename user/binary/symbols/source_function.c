#include "binary/symbols/source_function.h"

#include <dwarf.h>
#include <inttypes.h>
#include <string.h>

#include "binary/elf/imports.h"
#include "binary/symbols/names.h"

#define MAX_SCOPES 32

struct debug_info *source_debug_info(struct module *module, uint64_t address)
{
    return module_role(module, address) == CODE_PROGRAM ? module_debug_info(module) : NULL;
}

size_t source_calls_at(struct module *module, uint64_t address, Dwarf_Die *calls)
{
    struct debug_info *info = source_debug_info(module, address);

    return info ? debug_info_calls_at(info, address, calls, MAX_INLINE_DEPTH) : 0;
}

static enum outlining outlining_of(struct module *module, Dwarf_Die *die)
{
    const char *name = die_symbol(die);
    /* With -gline-tables-only, a task's entry has no name. */
    const struct symbol *symbol = name ? NULL : module_function_symbol(module, die_entry(die));

    return name_outlining(symbol ? symbol->name : name);
}

/* Sets *qualified if the name has its scopes in it already. */
static char *own_name(Dwarf_Die *die, bool is_in_call_operator, bool *qualified)
{
    Dwarf_Die origin = die_origin(die);
    const char *symbol = die_symbol(&origin);
    const char *name = dwarf_diename(&origin) ?: symbol;
    int tag = dwarf_tag(&origin);

    *qualified = tag == DW_TAG_subprogram && symbol && g_str_has_prefix(symbol, "_Z");
    if (*qualified)
        return name_in_source(symbol);
    if (name && tag == DW_TAG_subprogram && !strchr(name, '<') &&
        (strchr(name, '.') || g_str_has_prefix(name, "_Q")))
        return name_in_source(name);
    if (name && *name && *name != '<')
        return g_strdup(name);
    if (tag == DW_TAG_namespace)
        return g_strdup("(anonymous namespace)");
    return g_strdup(is_in_call_operator ? "{lambda}" : "{unnamed}");
}

/* gcc gives no linkage name to what is local to a file, and Fortran's is not the source's. */
static char *qualified_name(struct debug_info *info, Dwarf_Die *function)
{
    bool qualified;
    g_autofree char *innermost = own_name(function, false, &qualified);
    GString *name = g_string_new(innermost);
    Dwarf_Die scope = *function;

    for (int i = 0; i < MAX_SCOPES && !qualified && debug_info_scope(info, &scope, &scope); i++) {
        if (name_outlining(die_symbol(&scope)))
            continue;
        g_autofree char *outer =
            own_name(&scope, g_str_has_prefix(name->str, "operator()"), &qualified);
        g_string_prepend(g_string_prepend(name, "::"), outer);
    }
    return g_string_free(name, false);
}

static struct source_function describe(struct module *module, Dwarf_Die *die)
{
    struct debug_info *info = module_debug_info(module);
    struct source_function function = {
        .name = module_keep(module, qualified_name(info, die)),
        .declaration = debug_info_declaration(info, die),
    };
    Dwarf_Die closure;

    /* gcc gives a lambda no place, nor always its type; the function around it is in its file. */
    if (!function.declaration.file && debug_info_scope(info, die, &closure)) {
        function.declaration = debug_info_declaration(info, &closure);
        if (!function.declaration.file && debug_info_scope(info, &closure, &closure))
            function.declaration.file = debug_info_declaration(info, &closure).file;
    }
    return function;
}

/* What is known of a DIE. Each of libdw's answers takes a search through its attributes. */
struct known_die {
    enum outlining outlining;
    /* These are filled in when they are first asked for. */
    struct source_function function;
    struct source_line call_site;
    uint64_t entry;
};

static void *new_cache(struct module *module G_GNUC_UNUSED)
{
    return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

static struct known_die *known_die(struct module *module, Dwarf_Die *die)
{
    GHashTable *cache =
        module_cache(module, CACHE_DIES, new_cache, (GDestroyNotify)g_hash_table_unref);
    struct known_die *known = g_hash_table_lookup(cache, die->addr);

    if (!known) {
        known = g_new0(struct known_die, 1);
        known->outlining = outlining_of(module, die);
        g_hash_table_insert(cache, die->addr, known);
    }
    return known;
}

enum outlining source_outlining(struct module *module, Dwarf_Die *die)
{
    return known_die(module, die)->outlining;
}

struct source_line source_call_site(struct module *module, Dwarf_Die *inlined_call)
{
    struct known_die *known = known_die(module, inlined_call);

    if (!known->call_site.file)
        known->call_site = debug_info_call_site(module_debug_info(module), inlined_call);
    return known->call_site;
}

uint64_t source_entry_of_die(struct module *module, Dwarf_Die *function)
{
    struct known_die *known = known_die(module, function);

    if (!known->entry)
        known->entry = die_entry(function);
    return known->entry;
}

struct source_function source_function_of_die(struct module *module, Dwarf_Die *die)
{
    struct known_die *own = known_die(module, die);
    Dwarf_Attribute attribute;
    Dwarf_Die origin;

    if (own->function.name)
        return own->function;

    /* All the copies of a function share one description. */
    struct known_die *shared =
        dwarf_formref_die(dwarf_attr(die, DW_AT_abstract_origin, &attribute), &origin)
            ? known_die(module, &origin)
            : own;
    if (!shared->function.name)
        shared->function = describe(module, die);
    own->function = shared->function;
    return own->function;
}

uint64_t source_function_entry(struct module *module, uint64_t address)
{
    const struct symbol *symbol = module_function_symbol(module, address);
    const char *cold = symbol ? strstr(symbol->name, ".cold") : NULL;
    uint64_t start;
    uint64_t end;

    if (cold) {
        g_autofree char *name = g_strndup(symbol->name, cold - symbol->name);

        symbol = elf_symbols_function(module_symbols(module), name, symbol) ?: symbol;
    }
    if (symbol)
        return symbol->range.start;
    return module_function(module, address, &start, &end) ? start : address;
}

char *source_name_at(struct module *module, uint64_t address)
{
    const struct symbol *symbol = module_function_symbol(module, address);

    if (symbol && !(*symbol->name == '.' && name_outlining(symbol->name)))
        return name_in_source(symbol->name);
    const struct import *import = import_of_stub(module, address);
    if (import && import->name) {
        g_autofree char *name = name_in_source(import->name);

        return g_strconcat(name, "@plt", NULL);
    }
    return g_strdup_printf("%s+0x%" PRIx64, module_name(module),
                           source_function_entry(module, address));
}

static struct source_function describe_at(struct module *module, uint64_t address)
{
    struct source_function function = {.name =
                                           module_keep(module, source_name_at(module, address))};
    struct debug_info *info = source_debug_info(module, address);

    if (info)
        function.declaration = debug_info_entry_line(info, source_function_entry(module, address));
    return function;
}

struct source_function source_function_at(struct module *module, uint64_t address)
{
    GHashTable *cache =
        module_cache(module, CACHE_SYMBOL_FUNCTIONS, new_cache, (GDestroyNotify)g_hash_table_unref);
    const struct symbol *symbol = module_function_symbol(module, address);

    if (!symbol)
        return describe_at(module, address);

    struct source_function *function = g_hash_table_lookup(cache, symbol);
    if (!function) {
        function = g_new(struct source_function, 1);
        *function = describe_at(module, address);
        g_hash_table_insert(cache, (void *)symbol, function);
    }
    return *function;
}
