#pragma once

#include <elfutils/libdw.h>

#include "binary/elf/elf_file.h"

/*
 * Makes libdw follow DWARF 5's references into a shared file. Call it before any unit is read.
 * Returns false if the DWARF is damaged.
 */
bool shared_references_respell(const struct elf_file *file, Dwarf *dwarf);
