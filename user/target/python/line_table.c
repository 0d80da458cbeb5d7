#include "target/python/line_table.h"

#include <stdbool.h>

#define INSTRUCTION_BYTES 2
#define NO_LINE_IN_3_10 (-128)

/* Since 3.11 only the first byte of an entry has its top bit set. It says what form follows. */
#define STARTS_ENTRY 0x80
#define FORM_SAME_LINE 10 /* and the next two forms are one and two lines on */
#define FORM_NO_COLUMNS 13
#define FORM_NO_LINE 15

static uint32_t find_in_pairs(const struct line_table *table, uint32_t offset)
{
    uint32_t line = table->first_line;
    uint64_t end = 0;

    for (size_t at = 0; at + 1 < table->size; at += 2) {
        int8_t change = (int8_t)table->bytes[at + 1];

        line += change == NO_LINE_IN_3_10 ? 0 : change;
        end += table->bytes[at];
        if (offset < end)
            return line;
    }
    return table->first_line;
}

/* Six bits in each byte, lowest first, and the sign in the lowest bit of all. */
static uint32_t signed_number(const struct line_table *table, size_t at)
{
    uint32_t number = 0;
    bool goes_on = true;

    for (unsigned shift = 0; goes_on && at < table->size && shift < 30; shift += 6, at++) {
        number |= (uint32_t)(table->bytes[at] & 0x3f) << shift;
        goes_on = table->bytes[at] & 0x40;
    }
    return number & 1 ? -(number >> 1) : number >> 1;
}

static uint32_t find_in_entries(const struct line_table *table, uint32_t offset)
{
    uint32_t line = table->first_line;
    uint64_t end = 0;

    for (size_t at = 0; at < table->size; at++) {
        uint8_t first = table->bytes[at];
        unsigned form = first >> 3 & 0xf;

        if (!(first & STARTS_ENTRY))
            continue;
        if (form >= FORM_SAME_LINE && form < FORM_NO_COLUMNS)
            line += form - FORM_SAME_LINE;
        else if (form >= FORM_NO_COLUMNS && form != FORM_NO_LINE)
            line += signed_number(table, at + 1);
        end += ((first & 7) + 1ULL) * INSTRUCTION_BYTES;
        if (offset < end)
            return line;
    }
    return table->first_line;
}

uint32_t line_table_find(const struct line_table *table, uint32_t offset)
{
    uint32_t line =
        table->minor == 10 ? find_in_pairs(table, offset) : find_in_entries(table, offset);

    /* A module's first instruction is on line 0. */
    return (int32_t)line > 0 ? line : table->first_line;
}
