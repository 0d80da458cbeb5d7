#include "binary/symbols/kernel_symbols.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "binary/ranges.h"

/* kallsyms gives no sizes. Beyond this distance from a symbol lies some other, unlisted code. */
#define MAX_FUNCTION_SIZE (128 << 10)

struct kernel_symbol {
    struct range range;
    const char *name; /* NULL for data, which only ends the function before it */
};

struct kernel_symbols {
    GArray *symbols;
    GStringChunk *names;
};

/* A line is "ADDRESS TYPE NAME", and perhaps "\t[MODULE]". */
static void add_line(struct kernel_symbols *symbols, const char *line)
{
    char *rest;
    uint64_t address = strtoull(line, &rest, 16);

    if (!address || strlen(rest) < strlen(" t x"))
        return;
    const char *name = rest + strlen(" t ");
    if (g_str_has_prefix(name, "__pfx_")) /* the padding before each function */
        return;
    struct kernel_symbol symbol = {.range = {address, address + MAX_FUNCTION_SIZE}};
    if (strchr("tTwW", rest[1]))
        symbol.name =
            g_string_chunk_insert_len(symbols->names, name, (gssize)strcspn(name, ".\t\n"));
    g_array_append_val(symbols->symbols, symbol);
}

struct kernel_symbols *kernel_symbols_load(void)
{
    struct kernel_symbols *symbols = g_new(struct kernel_symbols, 1);
    FILE *file = fopen("/proc/kallsyms", "re");
    char line[1024];

    symbols->symbols = g_array_new(false, false, sizeof(struct kernel_symbol));
    symbols->names = g_string_chunk_new(1 << 16);
    if (!file)
        return symbols;
    while (fgets(line, sizeof(line), file))
        add_line(symbols, line);
    (void)fclose(file);
    ranges_sort(symbols->symbols);
    return symbols;
}

void kernel_symbols_free(struct kernel_symbols *symbols)
{
    if (!symbols)
        return;
    g_array_unref(symbols->symbols);
    g_string_chunk_free(symbols->names);
    g_free(symbols);
}

const char *kernel_symbols_name(const struct kernel_symbols *symbols, uint64_t address)
{
    const struct kernel_symbol *symbol = symbols ? ranges_find(symbols->symbols, address) : NULL;

    if (address == KERNEL_PAGE_FAULT)
        return "[page_fault]";
    return symbol && symbol->name && *symbol->name ? symbol->name : NULL;
}
