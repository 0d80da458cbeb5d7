/* What single DWARF entries say. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

/* The entry of a function that has code, or 0. */
uint64_t die_entry(Dwarf_Die *function);

/* The linkage name, or else the plain one, or NULL. */
const char *die_symbol(Dwarf_Die *die);

/* The entry that an inlined call, a clone or a definition takes its name from. */
Dwarf_Die die_origin(Dwarf_Die *die);

bool die_is_fortran(Dwarf_Die *die);
