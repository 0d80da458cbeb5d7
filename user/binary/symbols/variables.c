/* Names an address in static data down to the member or element, as far as DWARF goes. */
#include <dwarf.h>
#include <inttypes.h>
#include <string.h>

#include "binary/symbols/names.h"
#include "binary/symbols/source_function.h"
#include "binary/symbols/symbols.h"

#define MAX_TYPE_DEPTH 32
#define MAX_DIMENSIONS 15

/* An offset into an object of some type, and the expression for that object. */
struct path {
    GString *text;
    Dwarf_Die type;
    uint64_t offset;
    bool fortran;
};

static bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;

    return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type);
}

static bool constant_of(Dwarf_Die *die, int name, Dwarf_Word *value)
{
    Dwarf_Attribute attribute;

    return !dwarf_formudata(dwarf_attr(die, name, &attribute), value);
}

struct dimension {
    int64_t first;
    uint64_t count; /* 0 if unknown */
};

static size_t read_dimensions(const struct path *path, struct dimension *dimensions)
{
    Dwarf_Die array = path->type;
    Dwarf_Die range;
    size_t count = 0;

    for (int end = dwarf_child(&array, &range); !end && count < MAX_DIMENSIONS;
         end = dwarf_siblingof(&range, &range)) {
        Dwarf_Word first = path->fortran;
        Dwarf_Word length = 0;
        Dwarf_Word last;

        constant_of(&range, DW_AT_lower_bound, &first);
        if (!constant_of(&range, DW_AT_count, &length) &&
            constant_of(&range, DW_AT_upper_bound, &last))
            length = last - first + 1;
        dimensions[count++] = (struct dimension){(int64_t)first, length};
    }
    return count;
}

static bool enter_element(struct path *path)
{
    struct dimension dimensions[MAX_DIMENSIONS];
    uint64_t indices[MAX_DIMENSIONS];
    size_t count = read_dimensions(path, dimensions);
    Dwarf_Die element;
    Dwarf_Word size;

    if (!count || !type_of(&path->type, &element) || dwarf_aggregate_size(&element, &size) || !size)
        return false;
    uint64_t rest = path->offset / size;
    for (size_t i = 0; i < count; i++) {
        size_t fastest = path->fortran ? i : count - 1 - i;
        uint64_t length = i + 1 < count ? dimensions[fastest].count : UINT64_MAX;

        if (!length)
            return false;
        indices[fastest] = dimensions[fastest].first + rest % length;
        rest /= length;
    }
    for (size_t i = 0; i < count; i++) {
        if (path->fortran)
            g_string_append_printf(path->text, "%c%" PRId64 "%s", i ? ',' : '(',
                                   (int64_t)indices[i], i + 1 == count ? ")" : "");
        else
            g_string_append_printf(path->text, "[%" PRIu64 "]", indices[i]);
    }
    path->type = element;
    path->offset %= size;
    return true;
}

static bool find_member(struct path *path, Dwarf_Die *member, Dwarf_Die *type, Dwarf_Word *start)
{
    Dwarf_Word size;

    for (int end = dwarf_child(&path->type, member); !end; end = dwarf_siblingof(member, member)) {
        if (constant_of(member, DW_AT_data_member_location, start) && *start <= path->offset &&
            type_of(member, type) && !dwarf_aggregate_size(type, &size) &&
            path->offset - *start < size && (dwarf_tag(member) == DW_TAG_member || size > 1))
            return true;
    }
    return false;
}

/* The insides of std::mutex, pthread_mutex_t and omp_lock_t mean nothing to their user. */
static bool is_private_to_library(const char *member)
{
    return (member[0] == '_' && (member[1] == '_' || g_ascii_isupper(member[1]))) ||
           g_str_equal(member, "_x") || g_str_equal(member, "_lk");
}

static bool is_std_array_storage(const char *member)
{
    return g_str_equal(member, "_M_elems") || g_str_equal(member, "__elems_");
}

static bool enter_member(struct path *path)
{
    Dwarf_Die member;
    Dwarf_Die type;
    Dwarf_Word start;

    if (!find_member(path, &member, &type, &start))
        return false;
    const char *name = dwarf_diename(&member);
    if (name && !is_std_array_storage(name)) {
        if (is_private_to_library(name))
            return false;
        g_string_append_printf(path->text, "%c%s", path->fortran ? '%' : '.', name);
    }
    path->type = type;
    path->offset -= start;
    return true;
}

static bool enter_part(struct path *path)
{
    if (dwarf_peel_type(&path->type, &path->type))
        return false;
    int tag = dwarf_tag(&path->type);
    if (tag == DW_TAG_array_type)
        return enter_element(path);
    return (tag == DW_TAG_structure_type || tag == DW_TAG_class_type) && enter_member(path);
}

static void describe_with_dwarf(struct debug_info *info, const struct symbol *symbol,
                                uint64_t address, struct path *path)
{
    Dwarf_Die variable;
    uint64_t start;

    if (!debug_info_find_variable(info, symbol->range.start, address, &variable, &start) ||
        !dwarf_diename(&variable) || !type_of(&variable, &path->type))
        return;
    /* Elsewhere the symbol may be a common block's, or carry the name of a function. */
    if (!g_str_has_prefix(symbol->name, "_Z") && !g_str_has_prefix(symbol->name, "_QM") &&
        !strstr(symbol->name, "_MOD_"))
        g_string_assign(path->text, dwarf_diename(&variable));
    path->offset = address - start;
    path->fortran = die_is_fortran(&variable);
    for (int depth = 0; depth < MAX_TYPE_DEPTH && enter_part(path);)
        depth++;
}

char *symbols_variable(struct module *module, uint64_t address)
{
    const struct symbol *symbol = ranges_find(module_symbols(module)->variables, address);

    if (!symbol)
        return NULL;
    g_autofree char *name = name_of_variable(symbol->name);
    struct path path = {.text = g_string_new(name), .offset = address - symbol->range.start};
    struct debug_info *info = source_debug_info(module, address);
    if (info)
        describe_with_dwarf(info, symbol, address, &path);
    if (path.offset)
        g_string_append_printf(path.text, "+0x%" PRIx64, path.offset);
    return g_string_free(path.text, false);
}
