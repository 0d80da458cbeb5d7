/* Looks names up as the loader does, so that a file which has none of them stays unread. */
#include <string.h>

#include "binary/module_private.h"

struct hash_header {
    uint32_t bucket_count;
    uint32_t first_symbol;
    uint32_t filter_words;
    uint32_t filter_shift;
};

/* The parts of .gnu.hash, and where its symbols are. */
struct exports {
    struct hash_header header;
    const uint32_t *buckets; /* NULL if the file has no such table */
    const uint32_t *hashes;
    size_t hash_count;
    uint64_t symbols;
    uint64_t names;
};

static void *open_exports(struct module *module)
{
    struct exports *exports = g_new0(struct exports, 1);
    const struct elf_file *file = module_file(module);
    const struct hash_header *header = &exports->header;
    Elf_Data *table = elf_getdata(elf_file_section(file, ".gnu.hash", NULL), NULL);
    GElf_Shdr symbols;
    GElf_Shdr names;

    if (!table || table->d_size < sizeof(*header) || !elf_file_section(file, ".dynsym", &symbols) ||
        !elf_file_section(file, ".dynstr", &names))
        return exports;
    memcpy(&exports->header, table->d_buf, sizeof(*header));

    size_t words = table->d_size / sizeof(uint32_t);
    size_t first_bucket = sizeof(*header) / sizeof(uint32_t) + 2 * (size_t)header->filter_words;
    if (!header->bucket_count || first_bucket + header->bucket_count > words)
        return exports;
    exports->buckets = (const uint32_t *)table->d_buf + first_bucket;
    exports->hashes = exports->buckets + header->bucket_count;
    exports->hash_count = words - first_bucket - header->bucket_count;
    exports->symbols = symbols.sh_addr;
    exports->names = names.sh_addr;
    return exports;
}

static uint32_t gnu_hash(const char *name)
{
    uint32_t hash = 5381;

    while (*name)
        hash = hash * 33 + (uint8_t)*name++;
    return hash;
}

static uint64_t address_if_named(struct elf_file *file, const struct exports *exports, size_t index,
                                 const char *name)
{
    size_t size = strlen(name) + 1;
    g_autofree char *found = g_malloc(size);
    Elf64_Sym symbol;

    if (!elf_file_read(file, exports->symbols + index * sizeof(symbol), &symbol, sizeof(symbol)) ||
        !(symbol_is_function(&symbol) || symbol_is_variable(&symbol)) ||
        !elf_file_read(file, exports->names + symbol.st_name, found, size))
        return 0;
    return memcmp(found, name, size) == 0 ? symbol.st_value : 0;
}

/* Of several versions, the first in the file. */
static uint64_t find_by_hash(struct elf_file *file, const struct exports *exports, const char *name)
{
    uint32_t hash = gnu_hash(name);
    size_t first_symbol = exports->header.first_symbol;
    size_t index = exports->buckets[hash % exports->header.bucket_count];
    uint64_t lowest = 0;

    for (; index && index - first_symbol < exports->hash_count; index++) {
        uint32_t listed = exports->hashes[index - first_symbol];
        uint64_t address =
            listed / 2 == hash / 2 ? address_if_named(file, exports, index, name) : 0;

        if (address && (!lowest || address < lowest))
            lowest = address;
        if (listed % 2) /* the end of the chain */
            break;
    }
    return lowest;
}

static uint64_t find_among(const GArray *symbols, const char *name)
{
    for (guint i = 0; i < symbols->len; i++) {
        const struct symbol *symbol = &g_array_index(symbols, struct symbol, i);

        if (symbol->exported && strcmp(symbol->name, name) == 0)
            return symbol->range.start;
    }
    return 0;
}

uint64_t module_find_export(struct module *module, const char *name)
{
    const struct exports *exports = module_cache(module, CACHE_EXPORTS, open_exports, g_free);

    if (exports->buckets)
        return find_by_hash(module_file(module), exports, name);
    return find_among(module_symbols(module)->functions, name)
               ?: find_among(module_symbols(module)->variables, name);
}
