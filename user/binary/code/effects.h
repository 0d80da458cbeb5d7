/* Where an instruction takes values from and puts them. Each architecture implements this. */
#pragma once

#include "binary/code/decode.h"
#include "binary/module.h"

#define MAX_REGISTERS 64

/* Sets of registers have a bit for each. The condition flags are one; the stack pointer is none. */
struct effects {
    uint64_t reads;  /* as values, and not as parts of an address to access */
    uint64_t writes; /* for a call, only its result and the flags */
    uint64_t slot;   /* equal for the same place in the stack frame; 0 if it uses none */
    bool reads_slot;
    bool writes_slot;
    bool multiplies; /* integers */
    bool divides;
    bool is_atomic;
};

struct effects effects_of(struct module *module, const struct instruction *instruction);
