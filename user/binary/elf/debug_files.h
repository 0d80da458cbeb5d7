/*
 * Opens the other files that debug information is spread over. The target chooses their paths, so
 * each is opened through its view, and libdw is kept from opening any by itself.
 */
#pragma once

#include <elfutils/libdw.h>

#include "base/rights.h"
#include "binary/elf/elf_file.h"

/* The separate debug file of the file at path, by build id or by debug link; or NULL. */
struct elf_file *debug_file_find(const struct elf_file *file, const char *path,
                                 const struct file_view *view);

struct dwarf_files {
    Dwarf *dwarf;
    const struct elf_file *file;
    const struct file_view *view;
    char *folder;
    Dwarf *shared_dwarf; /* what dwz moved out of several files */
    struct elf_file *shared_file;
};

/* Borrows file and view, which may be NULL. Returns NULL if there is no usable DWARF. */
struct dwarf_files *dwarf_files_open(const struct elf_file *file, const char *path,
                                     const struct file_view *view);
void dwarf_files_free(struct dwarf_files *files);

/* Finds the unit that -gsplit-dwarf left in a .dwo file. */
bool dwarf_files_split_unit(struct dwarf_files *files, Dwarf_Die *skeleton, Dwarf_Die *unit);
