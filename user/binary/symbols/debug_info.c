#include "binary/symbols/debug_info.h"

#include <dwarf.h>

/* Malformed DWARF can nest without end. */
#define MAX_NESTING 128
/* No index leads from data to its unit, and a live recording cannot wait for a longer search. */
#define MAX_VARIABLE_SEARCH_BYTES (32 << 20)

struct die_range {
    struct range range;
    Dwarf_Die die;
};

struct unit {
    Dwarf_Die root;      /* has the line table; with split DWARF, the skeleton */
    GArray *code;        /* struct die_range, for each part of each function */
    GArray *variables;   /* struct die_range, with empty ranges */
    GArray *functions;   /* Dwarf_Die, declarations included */
    GHashTable *parents; /* the address of a DIE -> the address of its scope's DIE */
    GHashTable *paths;   /* libdw's string for a file -> the full path */
};

struct debug_info {
    struct dwarf_files *files;
    GStringChunk *strings;
    GArray *unit_ranges; /* struct die_range */
    GPtrArray *units;
    GHashTable *unit_of; /* Dwarf_CU -> struct unit, which a split unit shares with its skeleton */
    GHashTable *inlined_calls; /* the address of a DIE -> read_inlined_calls() */
};

static void add_ranges(GArray *ranges, Dwarf_Die *die)
{
    struct die_range entry = {.die = *die};
    Dwarf_Addr base;

    for (ptrdiff_t at = 0;
         (at = dwarf_ranges(die, at, &base, &entry.range.start, &entry.range.end)) > 0;) {
        /* Code that the linker dropped stays behind at address 0. */
        if (entry.range.start && entry.range.start < entry.range.end)
            g_array_append_val(ranges, entry);
    }
}

static void add_variable(struct unit *unit, Dwarf_Die *die)
{
    struct die_range entry = {.die = *die};
    Dwarf_Attribute location;
    Dwarf_Attribute indexed;
    Dwarf_Block block;
    Dwarf_Op *operations;
    size_t count;

    if (!dwarf_attr(die, DW_AT_location, &location) || dwarf_formblock(&location, &block) ||
        !block.length)
        return;
    uint8_t first = block.data[0];
    if ((first != DW_OP_addr && first != DW_OP_addrx && first != DW_OP_GNU_addr_index) ||
        dwarf_getlocation(&location, &operations, &count) || count != 1)
        return;
    if (first == DW_OP_addr)
        entry.range.start = operations->number;
    else if (dwarf_getlocation_attr(&location, operations, &indexed) ||
             dwarf_formaddr(&indexed, &entry.range.start))
        return;
    g_array_append_val(unit->variables, entry);
}

static bool is_named_scope(int tag)
{
    return tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
           tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

static void index_die(struct unit *unit, Dwarf_Die *die, void *scope)
{
    int tag = dwarf_tag(die);

    if (scope && is_named_scope(tag))
        g_hash_table_insert(unit->parents, die->addr, scope);
    if (tag == DW_TAG_variable)
        add_variable(unit, die);
    if (tag == DW_TAG_subprogram) {
        add_ranges(unit->code, die);
        g_array_append_val(unit->functions, *die);
    }
}

static void index_tree(struct unit *unit, Dwarf_Die *root)
{
    Dwarf_Die path[MAX_NESTING];
    void *scopes[MAX_NESTING] = {NULL};
    int depth = dwarf_child(root, &path[0]) ? -1 : 0;

    while (depth >= 0) {
        Dwarf_Die *die = &path[depth];
        int tag = dwarf_tag(die);
        bool named = is_named_scope(tag);

        index_die(unit, die, scopes[depth]);
        if ((named || tag == DW_TAG_lexical_block || tag == DW_TAG_common_block) &&
            depth + 1 < MAX_NESTING && !dwarf_child(die, &path[depth + 1])) {
            scopes[depth + 1] = named ? die->addr : scopes[depth];
            depth++;
            continue;
        }
        while (depth >= 0 && dwarf_siblingof(&path[depth], &path[depth]))
            depth--;
    }
    ranges_sort(unit->code);
    ranges_sort(unit->variables);
}

static void free_unit(void *data)
{
    struct unit *unit = data;

    g_array_unref(unit->code);
    g_array_unref(unit->variables);
    g_array_unref(unit->functions);
    g_hash_table_unref(unit->parents);
    g_hash_table_unref(unit->paths);
    g_free(unit);
}

static struct unit *unit_of(struct debug_info *info, Dwarf_CU *cu)
{
    struct unit *unit = g_hash_table_lookup(info->unit_of, cu);
    uint8_t type;
    Dwarf_Die split;

    if (unit)
        return unit;
    unit = g_new0(struct unit, 1);
    unit->code = g_array_new(false, false, sizeof(struct die_range));
    unit->variables = g_array_new(false, false, sizeof(struct die_range));
    unit->functions = g_array_new(false, false, sizeof(Dwarf_Die));
    unit->parents = g_hash_table_new(NULL, NULL);
    unit->paths = g_hash_table_new(NULL, NULL);
    g_ptr_array_add(info->units, unit);
    g_hash_table_insert(info->unit_of, cu, unit);
    if (dwarf_cu_info(cu, NULL, &type, &unit->root, NULL, NULL, NULL, NULL))
        return unit;
    if (type == DW_UT_skeleton && dwarf_files_split_unit(info->files, &unit->root, &split)) {
        g_hash_table_insert(info->unit_of, split.cu, unit);
        index_tree(unit, &split);
    } else {
        index_tree(unit, &unit->root);
    }
    return unit;
}

static struct unit *unit_at(struct debug_info *info, uint64_t address)
{
    struct die_range *found = ranges_find(info->unit_ranges, address);

    return found ? unit_of(info, found->die.cu) : NULL;
}

struct debug_info *debug_info_new(struct dwarf_files *files, GStringChunk *strings)
{
    struct debug_info *info = g_new(struct debug_info, 1);
    Dwarf_CU *cu = NULL;
    Dwarf_Half version;
    Dwarf_Die root;
    int end;

    info->files = files;
    info->strings = strings;
    info->unit_ranges = g_array_new(false, false, sizeof(struct die_range));
    info->units = g_ptr_array_new_with_free_func(free_unit);
    info->unit_of = g_hash_table_new(NULL, NULL);
    info->inlined_calls = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    /* clang writes no .debug_aranges. */
    while (!(end = dwarf_get_units(files->dwarf, cu, &cu, &version, NULL, &root, NULL))) {
        if (!root.addr || dwarf_tag(&root) == DW_TAG_invalid)
            debug_files_fail(files->found, "a unit of DWARF %u is damaged or unknown", version);
        else
            add_ranges(info->unit_ranges, &root);
    }
    if (end < 0 || !cu)
        debug_files_fail(files->found, "the DWARF is damaged");
    ranges_sort(info->unit_ranges);
    return info;
}

void debug_info_free(struct debug_info *info)
{
    if (!info)
        return;
    g_hash_table_unref(info->inlined_calls);
    g_hash_table_unref(info->unit_of);
    g_ptr_array_unref(info->units);
    g_array_unref(info->unit_ranges);
    dwarf_files_free(info->files);
    g_free(info);
}

/* Of struct die_range: the calls inlined into a function or a call, through any blocks. */
static GArray *read_inlined_calls(Dwarf_Die *scope)
{
    GArray *calls = g_array_new(false, false, sizeof(struct die_range));
    Dwarf_Die path[MAX_NESTING];
    int depth = dwarf_child(scope, &path[0]) ? -1 : 0;

    while (depth >= 0) {
        Dwarf_Die *die = &path[depth];
        int tag = dwarf_tag(die);

        if (tag == DW_TAG_inlined_subroutine)
            add_ranges(calls, die);
        if (tag == DW_TAG_lexical_block && depth + 1 < MAX_NESTING &&
            !dwarf_child(die, &path[depth + 1])) {
            depth++;
            continue;
        }
        while (depth >= 0 && dwarf_siblingof(&path[depth], &path[depth]))
            depth--;
    }
    return calls;
}

/* Compilers let the ranges of siblings overlap at times, which rules out a binary search. */
static bool find_inlined_call(struct debug_info *info, Dwarf_Die *scope, uint64_t address,
                              Dwarf_Die *call)
{
    GArray *calls = g_hash_table_lookup(info->inlined_calls, scope->addr);

    if (!calls) {
        calls = read_inlined_calls(scope);
        g_hash_table_insert(info->inlined_calls, scope->addr, calls);
    }
    for (guint i = 0; i < calls->len; i++) {
        const struct die_range *inlined = &g_array_index(calls, struct die_range, i);

        if (range_holds(&inlined->range, address)) {
            *call = inlined->die;
            return true;
        }
    }
    return false;
}

size_t debug_info_calls_at(struct debug_info *info, uint64_t address, Dwarf_Die *calls, size_t max)
{
    struct unit *unit = unit_at(info, address);
    struct die_range *function = unit ? ranges_find(unit->code, address) : NULL;
    size_t count = 0;

    if (!function)
        return 0;
    calls[count++] = function->die;
    while (count < max && find_inlined_call(info, &calls[count - 1], address, &calls[count]))
        count++;
    return count;
}

/* One spelling for each file, however the units came by it. */
static const char *full_path(struct debug_info *info, struct unit *unit, const char *path)
{
    const char *known = g_hash_table_lookup(unit->paths, path);
    Dwarf_Attribute attribute;

    if (known || !path)
        return known;
    const char *folder = dwarf_formstring(dwarf_attr(&unit->root, DW_AT_comp_dir, &attribute));
    if (folder && !g_path_is_absolute(folder))
        folder = NULL;
    g_autofree char *full =
        folder || g_path_is_absolute(path) ? g_canonicalize_filename(path, folder) : g_strdup(path);
    char *kept = g_string_chunk_insert_const(info->strings, full);
    g_hash_table_insert(unit->paths, (void *)path, kept);
    return kept;
}

static struct source_line line_of_row(struct debug_info *info, struct unit *unit, Dwarf_Line *row)
{
    int line;

    if (!row || dwarf_lineno(row, &line))
        return (struct source_line){0};
    return (struct source_line){full_path(info, unit, dwarf_linesrc(row, NULL, NULL)), line};
}

struct source_line debug_info_line(struct debug_info *info, uint64_t address)
{
    struct unit *unit = unit_at(info, address);
    Dwarf_Line *row = unit ? dwarf_getsrc_die(&unit->root, address) : NULL;
    Dwarf_Lines *rows;
    size_t count;

    if (unit && !row && dwarf_getsrclines(&unit->root, &rows, &count))
        debug_files_fail(info->files->found, "a table of lines is missing or damaged");
    return line_of_row(info, unit, row);
}

/* Rows sort by address, and there the end of the previous sequence comes first. */
static bool row_precedes(Dwarf_Line *row, uint64_t address)
{
    Dwarf_Addr row_address = 0;
    bool ends = false;

    dwarf_lineaddr(row, &row_address);
    dwarf_lineendsequence(row, &ends);
    return row_address < address || (row_address == address && ends);
}

bool debug_info_starts_row(struct debug_info *info, uint64_t address)
{
    struct unit *unit = unit_at(info, address);

    return unit && !row_precedes(dwarf_getsrc_die(&unit->root, address), address);
}

struct source_line debug_info_entry_line(struct debug_info *info, uint64_t entry)
{
    struct unit *unit = unit_at(info, entry);
    Dwarf_Lines *rows;
    size_t low = 0;
    size_t high;

    if (!unit || dwarf_getsrclines(&unit->root, &rows, &high))
        return (struct source_line){0};
    while (low < high) {
        size_t middle = (low + high) / 2;

        if (row_precedes(dwarf_onesrcline(rows, middle), entry))
            low = middle + 1;
        else
            high = middle;
    }
    /* A function that ends in a call that never returns leaves a row at the next one's entry. */
    Dwarf_Line *first = NULL;
    for (Dwarf_Line *row; (row = dwarf_onesrcline(rows, low)) && row_precedes(row, entry + 1);
         low++) {
        bool is_statement = false;

        if (!dwarf_linebeginstatement(row, &is_statement) && is_statement)
            return line_of_row(info, unit, row);
        first = first ?: row;
    }
    return line_of_row(info, unit, first);
}

/* dwarf_decl_file() refuses DWARF 5's file 0, which clang uses, and fails on split units. */
static struct source_line place_of(struct debug_info *info, Dwarf_Die *die, int file_attribute,
                                   int line_attribute)
{
    struct source_line place = {0};
    Dwarf_Attribute attribute;
    Dwarf_Files *files;
    Dwarf_Word number;

    if (!dwarf_formudata(dwarf_attr_integrate(die, line_attribute, &attribute), &number))
        place.line = number;
    if (dwarf_formudata(dwarf_attr_integrate(die, file_attribute, &attribute), &number))
        return place;
    struct unit *unit = unit_of(info, attribute.cu);
    if (!dwarf_getsrcfiles(&unit->root, &files, NULL))
        place.file = full_path(info, unit, dwarf_filesrc(files, number, NULL, NULL));
    return place;
}

struct source_line debug_info_declaration(struct debug_info *info, Dwarf_Die *die)
{
    return place_of(info, die, DW_AT_decl_file, DW_AT_decl_line);
}

struct source_line debug_info_call_site(struct debug_info *info, Dwarf_Die *inlined_call)
{
    return place_of(info, inlined_call, DW_AT_call_file, DW_AT_call_line);
}

bool debug_info_scope(struct debug_info *info, Dwarf_Die *die, Dwarf_Die *scope)
{
    Dwarf_Die origin = die_origin(die);
    void *parent = g_hash_table_lookup(unit_of(info, origin.cu)->parents, origin.addr);

    return parent && dwarf_die_addr_die(dwarf_cu_getdwarf(origin.cu), parent, scope);
}

bool debug_info_find_function(struct debug_info *info, Dwarf_Die *neighbour, const char *symbol,
                              Dwarf_Die *function)
{
    GArray *functions = unit_of(info, neighbour->cu)->functions;

    for (size_t i = 0; i < functions->len; i++) {
        *function = g_array_index(functions, Dwarf_Die, i);
        if (!dwarf_hasattr(function, DW_AT_declaration) && !g_strcmp0(die_symbol(function), symbol))
            return true;
    }
    return false;
}

uint64_t debug_info_entry_of_copy(struct debug_info *info, Dwarf_Die *inlined_call)
{
    GArray *code = unit_of(info, inlined_call->cu)->code;
    const void *origin = die_origin(inlined_call).addr;

    for (size_t i = 0; i < code->len; i++) {
        Dwarf_Die *function = &g_array_index(code, struct die_range, i).die;

        if (die_origin(function).addr == origin)
            return die_entry(function);
    }
    return 0;
}

bool debug_info_find_variable(struct debug_info *info, uint64_t start, uint64_t address,
                              Dwarf_Die *variable, uint64_t *variable_address)
{
    Dwarf *dwarf = info->files->dwarf;
    Dwarf_Die root;

    for (Dwarf_CU *cu = NULL; !dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &root, NULL) &&
                              root.addr && dwarf_dieoffset(&root) < MAX_VARIABLE_SEARCH_BYTES;) {
        struct die_range *found = ranges_floor(unit_of(info, cu)->variables, address);

        if (found && found->range.start >= start) {
            *variable = found->die;
            *variable_address = found->range.start;
            return true;
        }
    }
    return false;
}
