#include "binary/code/location.h"

#include <stdlib.h>
#include <string.h>

#include "binary/module_private.h"
#include "binary/symbols/names.h"

#define MAX_TEXT_LENGTH 4096
/* What flang 19 gives in place of the file's name. */
#define FLANG_ANY_FILE "FIRModule"

struct ident {
    uint32_t reserved_1;
    uint32_t flags;
    uint32_t reserved_2[2];
    uint64_t text; /* ";FILE;FUNCTION;LINE;COLUMN;;" */
};

struct location location_at(struct module *module, uint64_t address, const char *function)
{
    struct ident ident;
    size_t size = MAX_TEXT_LENGTH;

    if (!address || !elf_file_read(module_file(module), address, &ident, sizeof(ident)))
        return (struct location){0};

    struct location location = {.flags = ident.flags};
    const char *bytes = (const char *)module_bytes(module, ident.text, &size);
    if (!bytes || *bytes != ';')
        return location;

    g_autofree char *text = g_strndup(bytes, size);
    g_auto(GStrv) fields = g_strsplit(text, ";", 5);
    if (g_strv_length(fields) < 5 || !*fields[2] || !(location.line = strtoul(fields[3], NULL, 10)))
        return location;

    bool is_address = g_str_has_prefix(function, module_name(module)) && strstr(function, "+0x");
    if (!g_str_equal(fields[1], FLANG_ANY_FILE))
        location.file = module_keep(module, g_strdup(fields[1]));
    if (is_address)
        function = module_keep(module, g_str_has_prefix(fields[2], "_Q") ? name_in_source(fields[2])
                                                                         : g_strdup(fields[2]));
    location.function = function;
    return location;
}
