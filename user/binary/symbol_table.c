#include "binary/symbol_table.h"

#include <stdlib.h>
#include <string.h>

#include "binary/static_runtime.h"

static bool is_defined(const Elf64_Sym *entry)
{
    return entry->st_shndx != SHN_UNDEF && entry->st_shndx != SHN_ABS;
}

bool symbol_is_function(const Elf64_Sym *entry)
{
    int type = ELF64_ST_TYPE(entry->st_info);

    return is_defined(entry) && (type == STT_FUNC || type == STT_GNU_IFUNC);
}

bool symbol_is_variable(const Elf64_Sym *entry)
{
    return is_defined(entry) && ELF64_ST_TYPE(entry->st_info) == STT_OBJECT && entry->st_size;
}

struct symbol_section {
    const Elf64_Sym *entries;
    size_t count;
    const char *names; /* ends in a 0 */
    size_t names_size;
    bool is_dynamic;
};

static struct symbol_section read_section(const struct elf_file *file, const char *name)
{
    GElf_Shdr header;
    Elf_Data *entries = elf_getdata(elf_file_section(file, name, &header), NULL);
    Elf_Data *names = entries ? elf_getdata(elf_getscn(file->elf, header.sh_link), NULL) : NULL;

    if (!names || entries->d_type != ELF_T_SYM || !names->d_buf || !names->d_size ||
        ((const char *)names->d_buf)[names->d_size - 1])
        return (struct symbol_section){0};
    return (struct symbol_section){entries->d_buf, entries->d_size / sizeof(Elf64_Sym),
                                   names->d_buf, names->d_size, header.sh_type == SHT_DYNSYM};
}

static void add_symbols(struct symbol_table *table, const struct symbol_section *section)
{
    for (size_t i = 0; i < section->count; i++) {
        const Elf64_Sym *entry = &section->entries[i];

        if (entry->st_name >= section->names_size || !section->names[entry->st_name])
            continue;
        struct symbol symbol = {
            .range = {entry->st_value, entry->st_value + entry->st_size},
            .name = section->names + entry->st_name,
            .index = i,
            .exported = section->is_dynamic,
        };
        if (symbol_is_function(entry))
            g_array_append_val(table->functions, symbol);
        else if (symbol_is_variable(entry))
            g_array_append_val(table->variables, symbol);
    }
}

/* Lower for the name that a programmer would have written: read, not __GI___libc_read. */
static uint64_t obscurity(const struct symbol *symbol)
{
    uint64_t unsized = symbol->range.start == symbol->range.end;
    uint64_t internal = !symbol->exported;
    uint64_t underscores = MIN(strspn(symbol->name, "_"), 255);

    return unsized << 41 | internal << 40 | underscores << 32 | strlen(symbol->name);
}

static int compare_aliases(const void *left, const void *right)
{
    const struct symbol *a = left;
    const struct symbol *b = right;
    uint64_t of_a = obscurity(a);
    uint64_t of_b = obscurity(b);

    return of_a == of_b ? strcmp(a->name, b->name) : of_a > of_b ? -1 : 1;
}

static void sort_symbols(GArray *symbols)
{
    ranges_sort(symbols);
    for (size_t first = 0, count; first < symbols->len; first += count) {
        struct symbol *aliases = &g_array_index(symbols, struct symbol, first);

        count = 1;
        while (first + count < symbols->len && aliases[count].range.start == aliases->range.start)
            count++;
        if (count > 1)
            qsort(aliases, count, sizeof(*aliases), compare_aliases);
    }
}

struct symbol_table *symbol_table_read(struct elf_file *file, const struct elf_file *debug_file)
{
    struct symbol_table *table = g_new(struct symbol_table, 1);
    bool debug_has_symbols = debug_file && elf_file_section(debug_file, ".symtab", NULL);
    struct symbol_section exported = read_section(file, ".dynsym");
    struct symbol_section all = read_section(debug_has_symbols ? debug_file : file, ".symtab");

    table->functions = g_array_new(false, false, sizeof(struct symbol));
    table->variables = g_array_new(false, false, sizeof(struct symbol));
    add_symbols(table, &exported);
    add_symbols(table, &all);
    table->has_stripped_runtime = !debug_has_symbols && static_runtime_is_stripped(file);
    if (table->has_stripped_runtime)
        static_runtime_name_functions(file, table->functions);
    sort_symbols(table->functions);
    sort_symbols(table->variables);
    return table;
}

void symbol_table_free(struct symbol_table *table)
{
    if (!table)
        return;
    g_array_unref(table->functions);
    g_array_unref(table->variables);
    g_free(table);
}

static long distance(const struct symbol *a, const struct symbol *b)
{
    return labs((long)a->index - (long)b->index);
}

const struct symbol *symbol_table_function(const struct symbol_table *table, const char *name,
                                           const struct symbol *near)
{
    const struct symbol *best = NULL;

    for (size_t i = 0; i < table->functions->len; i++) {
        const struct symbol *symbol = &g_array_index(table->functions, struct symbol, i);

        if (*symbol->name != *name || strcmp(symbol->name, name) != 0)
            continue;
        if (!best || (near && distance(symbol, near) < distance(best, near)))
            best = symbol;
    }
    return best;
}
