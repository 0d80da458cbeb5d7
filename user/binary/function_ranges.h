/* The functions' bounds as .eh_frame gives them, which stripping leaves in place. */
#pragma once

#include "binary/elf_file.h"

/* A sorted array of struct range. */
GArray *function_ranges_read(const struct elf_file *file);
