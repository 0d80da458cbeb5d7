#include "binary/symbols/dies.h"

#include <dwarf.h>

/* Malformed DWARF can refer in circles. */
#define MAX_REFERENCES 8

/* A function in several parts lists its entry first. */
uint64_t die_entry(Dwarf_Die *function)
{
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;

    return dwarf_ranges(function, 0, &base, &start, &end) > 0 ? start : 0;
}

const char *die_symbol(Dwarf_Die *die)
{
    Dwarf_Attribute attribute;

    if (dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute) ||
        dwarf_attr_integrate(die, DW_AT_MIPS_linkage_name, &attribute))
        return dwarf_formstring(&attribute);
    return dwarf_diename(die);
}

Dwarf_Die die_origin(Dwarf_Die *die)
{
    Dwarf_Die origin = *die;
    Dwarf_Attribute attribute;
    Dwarf_Die next;

    for (int i = 0; i < MAX_REFERENCES; i++) {
        if (!dwarf_attr(&origin, DW_AT_abstract_origin, &attribute) &&
            !dwarf_attr(&origin, DW_AT_specification, &attribute))
            break;
        if (!dwarf_formref_die(&attribute, &next))
            break;
        origin = next;
    }
    return origin;
}

bool die_is_fortran(Dwarf_Die *die)
{
    Dwarf_Die origin = die_origin(die);
    Dwarf_Die unit;
    Dwarf_Sword first_index;

    return dwarf_diecu(&origin, &unit, NULL, NULL) &&
           !dwarf_default_lower_bound(dwarf_srclang(&unit), &first_index) && first_index == 1;
}
