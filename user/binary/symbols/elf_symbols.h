/* The ELF symbols of one file and of its separate debug file. */
#pragma once

#include "binary/elf/elf_file.h"

struct symbol {
    struct range range; /* empty if assembly code left the size out */
    const char *name;   /* as the file spells it */
    uint32_t index;     /* in its table, where the symbols of one source file are neighbours */
    bool exported;
};

struct elf_symbols {
    /* Of struct symbol, sorted. Of several names for one address, the most public comes last. */
    GArray *functions;
    GArray *variables;
    bool has_stripped_runtime; /* linked in; its functions are listed if they could be matched */
    /* These spare most files a search for such names. */
    bool may_name_runtime;
    bool may_name_libc_start;
    struct name_index *by_name; /* of the functions; may be NULL */
};

/* Whether the file defines such a thing under this symbol. */
bool symbol_is_function(const Elf64_Sym *entry);
bool symbol_is_variable(const Elf64_Sym *entry);

/* Borrows both files. table_file has the .symtab, and is NULL if none does. */
struct elf_symbols *elf_symbols_read(struct elf_file *file, const struct elf_file *table_file);
void elf_symbols_free(struct elf_symbols *table);

/* The function with exactly this name, or NULL. Among namesakes, the neighbour of `near` wins. */
const struct symbol *elf_symbols_function(const struct elf_symbols *table, const char *name,
                                          const struct symbol *near);
