/* Questions to one file's DWARF. A compilation unit is indexed when it is first asked about. */
#pragma once

#include "binary/elf/dwarf_files.h"
#include "binary/symbols/dies.h"

struct debug_info;

struct source_line {
    const char *file; /* NULL if unknown; equal paths are one pointer */
    uint32_t line;    /* 0 if unknown */
};

/* Takes ownership of files, and keeps the strings that it returns in `strings`. */
struct debug_info *debug_info_new(struct dwarf_files *files, GStringChunk *strings);
void debug_info_free(struct debug_info *info);

/* Fills calls with the function at address and then the calls inlined there, outermost first. */
size_t debug_info_calls_at(struct debug_info *info, uint64_t address, Dwarf_Die *calls, size_t max);

/* The line of the instruction at address. */
struct source_line debug_info_line(struct debug_info *info, uint64_t address);

bool debug_info_starts_row(struct debug_info *info, uint64_t address);

/* The first of the lines that a function's entry is given. */
struct source_line debug_info_entry_line(struct debug_info *info, uint64_t entry);

struct source_line debug_info_declaration(struct debug_info *info, Dwarf_Die *die);
struct source_line debug_info_call_site(struct debug_info *info, Dwarf_Die *inlined_call);

/* The namespace, module, type or function in which the source declares die. */
bool debug_info_scope(struct debug_info *info, Dwarf_Die *die, Dwarf_Die *scope);

/* The function with this symbol, in the unit of neighbour. It may have no code of its own. */
bool debug_info_find_function(struct debug_info *info, Dwarf_Die *neighbour, const char *symbol,
                              Dwarf_Die *function);

/* The entry of the inlined function's own code, if its unit has that too; or 0. */
uint64_t debug_info_entry_of_copy(struct debug_info *info, Dwarf_Die *inlined_call);

/* The static variable that starts last in [start, address]. */
bool debug_info_find_variable(struct debug_info *info, uint64_t start, uint64_t address,
                              Dwarf_Die *variable, uint64_t *variable_address);
