/* Hands debug files to libdw, within bounds, and keeps it from opening any by itself. */
#pragma once

#include <elfutils/libdw.h>

#include "binary/elf/debug_files.h"

struct dwarf_files {
    struct debug_files *found;
    Dwarf *dwarf;
    Dwarf *shared_dwarf;
    struct elf_file *shared_file;
};

/* Borrows found. Returns NULL if there is no DWARF, or none that can be used. */
struct dwarf_files *dwarf_files_open(struct debug_files *found);
void dwarf_files_free(struct dwarf_files *files);

/* Finds the unit that -gsplit-dwarf left in a .dwo file. */
bool dwarf_files_split_unit(struct dwarf_files *files, Dwarf_Die *skeleton, Dwarf_Die *unit);
