/* Single instructions, for people and for pipeline models. Each architecture implements this. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum arithmetic {
    ARITHMETIC_OTHER,
    ARITHMETIC_SCALAR, /* floating point, one number at a time */
    ARITHMETIC_VECTOR,
    ARITHMETIC_VECTOR_MOVE, /* a load or a store of a whole vector */
};

struct disassembly {
    char text[128]; /* a branch's target is the last word, as an address */
    enum arithmetic arithmetic;
    unsigned vector_bits; /* of a vector operation or move */
    bool repeats;         /* as a copy of a whole string does */
    bool uses_data;       /* in memory that is neither the stack nor a constant address */
    bool does_nothing;
};

/* The text is "(bad)" for bytes that are no instruction. */
struct disassembly disassemble(const uint8_t *bytes, size_t size, uint64_t address);
