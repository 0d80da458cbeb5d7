#include "binary/symbols/elf_symbols.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "binary/symbols/static_runtime.h"

/* Building the index takes about as long as this many searches without it. */
#define SEARCHES_BEFORE_INDEX 2

/* Chains of the functions whose names hash alike. A link is a position plus one. */
struct name_index {
    unsigned searches;
    guint *first;
    guint *next;
};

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

static Elf_Data *linked_strings(const struct elf_file *file, const GElf_Shdr *symbols)
{
    Elf_Scn *section = elf_getscn(file->elf, symbols->sh_link);
    GElf_Shdr header;

    if (!gelf_getshdr(section, &header) || header.sh_type != SHT_STRTAB ||
        header.sh_size > MAX_SECTION_SIZE)
        return NULL;
    return elf_getdata(section, NULL);
}

static struct symbol_section read_section(const struct elf_file *file, const char *name)
{
    GElf_Shdr header;
    Elf_Data *entries = elf_getdata(elf_file_section(file, name, &header), NULL);
    Elf_Data *names = entries ? linked_strings(file, &header) : NULL;

    if (!names || entries->d_type != ELF_T_SYM || !names->d_buf || !names->d_size ||
        ((const char *)names->d_buf)[names->d_size - 1])
        return (struct symbol_section){0};
    return (struct symbol_section){entries->d_buf, entries->d_size / sizeof(Elf64_Sym),
                                   names->d_buf, names->d_size, header.sh_type == SHT_DYNSYM};
}

/* g_str_has_prefix() is a call, and this is asked of every symbol. */
static bool starts_with(const char *name, const char *prefix)
{
    while (*prefix && *name == *prefix) {
        name++;
        prefix++;
    }
    return !*prefix;
}

static void add_function(struct elf_symbols *table, const struct symbol *symbol)
{
    const char *name = symbol->name;

    table->may_name_runtime |=
        starts_with(name, "GOMP_") || starts_with(name, "gomp_") || starts_with(name, "__kmp");
    table->may_name_libc_start |= starts_with(name, "__libc_start");
    g_array_append_vals(table->functions, symbol, 1);
}

static void add_symbols(struct elf_symbols *table, const struct symbol_section *section)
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
            add_function(table, &symbol);
        else if (symbol_is_variable(entry))
            g_array_append_val(table->variables, symbol);
    }
}

static int compare_sizes(size_t a, size_t b)
{
    return (a > b) - (a < b);
}

/* Last comes the name that a programmer would have written: read, not __GI___libc_read. */
static int compare_aliases(const void *left, const void *right)
{
    const struct symbol *a = left;
    const struct symbol *b = right;
    int order = (a->range.start != a->range.end) - (b->range.start != b->range.end);

    order = order ?: a->exported - b->exported;
    order = order ?: compare_sizes(strspn(b->name, "_"), strspn(a->name, "_"));
    order = order ?: compare_sizes(strlen(b->name), strlen(a->name));
    return order ?: strcmp(a->name, b->name);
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

struct elf_symbols *elf_symbols_read(struct elf_file *file, const struct elf_file *table_file)
{
    struct elf_symbols *table = g_new0(struct elf_symbols, 1);
    struct symbol_section exported = read_section(file, ".dynsym");
    struct symbol_section all = read_section(table_file ?: file, ".symtab");

    table->functions =
        g_array_sized_new(false, false, sizeof(struct symbol), exported.count + all.count);
    table->variables = g_array_new(false, false, sizeof(struct symbol));
    table->by_name = g_new0(struct name_index, 1);
    add_symbols(table, &exported);
    add_symbols(table, &all);
    table->has_stripped_runtime = !table_file && static_runtime_is_stripped(file);
    table->may_name_runtime |= table->has_stripped_runtime;
    if (table->has_stripped_runtime)
        static_runtime_name_functions(file, table->functions);
    sort_symbols(table->functions);
    sort_symbols(table->variables);
    return table;
}

void elf_symbols_free(struct elf_symbols *table)
{
    if (!table)
        return;
    g_array_unref(table->functions);
    g_array_unref(table->variables);
    g_free(table->by_name->first);
    g_free(table->by_name->next);
    g_free(table->by_name);
    g_free(table);
}

static long distance(const struct symbol *a, const struct symbol *b)
{
    return labs((long)a->index - (long)b->index);
}

/* By the word, as the names of templates run to hundreds of bytes. */
static guint chain_of(const GArray *functions, const char *name)
{
    size_t length = strlen(name);
    uint64_t hash = 0;
    uint64_t word;

    for (; length >= sizeof(word); length -= sizeof(word), name += sizeof(word)) {
        memcpy(&word, name, sizeof(word));
        hash = (hash ^ hash >> 32 ^ word) * HASH_MULTIPLIER;
    }
    return (((hash ^ hash >> 32) + g_str_hash(name)) * HASH_MULTIPLIER >> 32) % functions->len;
}

static bool use_index(struct name_index *index, const GArray *functions)
{
    if (!index || !functions->len || index->first || index->searches++ < SEARCHES_BEFORE_INDEX)
        return index && index->first;
    index->first = g_new0(guint, functions->len);
    index->next = g_new(guint, functions->len);
    for (guint i = functions->len; i-- > 0;) {
        guint *first =
            &index->first[chain_of(functions, g_array_index(functions, struct symbol, i).name)];

        index->next[i] = *first;
        *first = i + 1;
    }
    return true;
}

const struct symbol *elf_symbols_function(const struct elf_symbols *table, const char *name,
                                          const struct symbol *near)
{
    const GArray *functions = table->functions;
    const struct name_index *index = use_index(table->by_name, functions) ? table->by_name : NULL;
    const struct symbol *best = NULL;

    for (guint link = index ? index->first[chain_of(functions, name)] : 1;
         link && link <= functions->len; link = index ? index->next[link - 1] : link + 1) {
        const struct symbol *symbol = &g_array_index(functions, struct symbol, link - 1);

        if (strcmp(symbol->name, name) != 0)
            continue;
        if (!best || (near && distance(symbol, near) < distance(best, near)))
            best = symbol;
    }
    return best;
}
