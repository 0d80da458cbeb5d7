/* The table in which a code object gives each instruction's line. Its bytes are untrusted. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct line_table {
    unsigned minor; /* of Python's version */
    uint32_t first_line;
    const uint8_t *bytes;
    size_t size;
};

/* An instruction that the compiler has added, with no line, gets that of the one before. */
uint32_t line_table_find(const struct line_table *table, uint32_t offset);
