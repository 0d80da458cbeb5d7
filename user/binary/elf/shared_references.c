/*
 * libdw takes DW_FORM_ref_sup4 for an offset in the file that refers, and so finds a wrong entry.
 * It does follow DW_FORM_GNU_ref_alt, which means the same. That form's number is a byte longer, so
 * the abbreviations are copied, and each unit is told where its table has moved to.
 */
#include "binary/elf/shared_references.h"

#include <dwarf.h>

#include "binary/unwind/dwarf_reader.h"

/* dwz lets units share their abbreviations, which leaves far less than this. */
#define MAX_TABLES_SIZE (64 << 20)

static void copy_number(struct dwarf_reader *reader, GByteArray *copy, uint64_t *number)
{
    const uint8_t *start = reader->at;

    *number = read_unsigned(reader);
    g_byte_array_append(copy, start, reader->at - start);
}

/* Returns false for the 0 that ends a table. */
static bool copy_abbreviation(struct dwarf_reader *reader, GByteArray *copy)
{
    static const uint8_t gnu_form[] = {DW_FORM_GNU_ref_alt % 0x80 | 0x80, DW_FORM_GNU_ref_alt >> 7};
    uint64_t number;
    uint64_t form;

    copy_number(reader, copy, &number);
    if (!number)
        return false;
    copy_number(reader, copy, &number); /* the tag */
    copy_number(reader, copy, &number); /* whether it has children */
    do {
        copy_number(reader, copy, &number); /* an attribute */
        copy_number(reader, copy, &form);
        if (form == DW_FORM_ref_sup4)
            g_byte_array_append(g_byte_array_set_size(copy, copy->len - 1), gnu_form, 2);
        if (form == DW_FORM_implicit_const)
            copy_number(reader, copy, &number);
    } while (form);
    return true;
}

/* moves has a range for each table, from its old offset to its new one. dwz writes 32-bit DWARF. */
static bool move_units(Dwarf *dwarf, Elf_Data *units, GArray *moves, uint64_t *signature)
{
    Dwarf_Off next;
    Dwarf_Off table;
    Dwarf_Half version;
    uint8_t offset_size;

    for (Dwarf_Off at = 0; units && !dwarf_next_unit(dwarf, at, &next, NULL, &version, &table, NULL,
                                                     &offset_size, signature, NULL);
         at = next) {
        const struct range *move = ranges_floor(moves, table);
        /* After the length and the version, and since DWARF 5 the type and the address size. */
        size_t field = at + (version < 5 ? 6 : 8);

        if (!move || move->start != table || offset_size != sizeof(uint32_t) ||
            field + offset_size > units->d_size)
            return false;
        memcpy((char *)units->d_buf + field, &(uint32_t){move->end}, sizeof(uint32_t));
    }
    return true;
}

static Elf_Data *contents(const struct elf_file *file, const char *name)
{
    return elf_getdata(elf_file_section(file, name, NULL), NULL);
}

bool shared_references_respell(const struct elf_file *file, Dwarf *dwarf)
{
    Elf_Scn *section = elf_file_section(file, ".debug_abbrev", NULL);
    const Elf_Data *tables = elf_getdata(section, NULL);

    if (!elf_file_section(file, ".debug_sup", NULL))
        return true;
    if (!tables || !tables->d_buf || tables->d_size > MAX_TABLES_SIZE)
        return false;

    struct dwarf_reader reader = {tables->d_buf, (uint8_t *)tables->d_buf + tables->d_size, false};
    g_autoptr(GArray) moves = g_array_new(false, false, sizeof(struct range));
    GByteArray *copy = g_byte_array_new();
    while (reader.at < reader.end) {
        struct range move = {reader.at - (uint8_t *)tables->d_buf, copy->len};

        if (*reader.at) /* a run of zeros would be a great many tables */
            g_array_append_val(moves, move);
        while (copy_abbreviation(&reader, copy))
            continue;
    }
    elf_file_replace(file, section, copy->data, copy->len);
    g_byte_array_free(copy, false);
    return !reader.failed && move_units(dwarf, contents(file, ".debug_info"), moves, NULL) &&
           move_units(dwarf, contents(file, ".debug_types"), moves, &(uint64_t){0});
}
