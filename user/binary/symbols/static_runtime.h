/* A libgomp that was linked into a program, and then stripped with it. */
#pragma once

#include "binary/symbols/elf_symbols.h"

/* Whether a program with no symbol table has libgomp's code in it. */
bool static_runtime_is_stripped(const struct elf_file *file);

/* Appends libgomp's functions, if this machine has the very archive that the file was linked to. */
void static_runtime_name_functions(struct elf_file *file, GArray *functions);
