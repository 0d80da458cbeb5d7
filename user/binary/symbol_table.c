#include "binary/symbol_table.h"

#include <stdlib.h>
#include <string.h>

#include "binary/static_runtime.h"

static void read_symbols(struct symbol_table *table, const struct elf_file *file, const char *name)
{
    GElf_Shdr header;
    GElf_Sym entry;
    Elf_Data *data = file ? elf_getdata(elf_file_section(file, name, &header), NULL) : NULL;

    for (int i = 0; data && gelf_getsym(data, i, &entry); i++) {
        int type = GELF_ST_TYPE(entry.st_info);

        if (entry.st_shndx == SHN_UNDEF || entry.st_shndx == SHN_ABS)
            continue;
        struct symbol symbol = {
            .range = {entry.st_value, entry.st_value + entry.st_size},
            .name = elf_strptr(file->elf, header.sh_link, entry.st_name),
            .index = i,
            .exported = header.sh_type == SHT_DYNSYM,
        };
        if (!symbol.name || !*symbol.name)
            continue;
        if (type == STT_FUNC || type == STT_GNU_IFUNC)
            g_array_append_val(table->functions, symbol);
        else if (type == STT_OBJECT && entry.st_size)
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

static int compare_symbols(const void *left, const void *right)
{
    const struct symbol *a = left;
    const struct symbol *b = right;

    if (a->range.start != b->range.start)
        return a->range.start < b->range.start ? -1 : 1;
    if (obscurity(a) != obscurity(b))
        return obscurity(a) > obscurity(b) ? -1 : 1;
    return strcmp(a->name, b->name);
}

struct symbol_table *symbol_table_read(const struct elf_file *file,
                                       const struct elf_file *debug_file)
{
    struct symbol_table *table = g_new(struct symbol_table, 1);
    bool debug_has_symbols = debug_file && elf_file_section(debug_file, ".symtab", NULL);

    table->functions = g_array_new(false, false, sizeof(struct symbol));
    table->variables = g_array_new(false, false, sizeof(struct symbol));
    read_symbols(table, file, ".dynsym");
    read_symbols(table, debug_has_symbols ? debug_file : file, ".symtab");
    table->has_stripped_runtime = !debug_has_symbols && static_runtime_is_stripped(file);
    if (table->has_stripped_runtime)
        static_runtime_name_functions(file, table->functions);
    g_array_sort(table->functions, compare_symbols);
    g_array_sort(table->variables, compare_symbols);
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

        if (strcmp(symbol->name, name) != 0)
            continue;
        if (!best || (near && distance(symbol, near) < distance(best, near)))
            best = symbol;
    }
    return best;
}
