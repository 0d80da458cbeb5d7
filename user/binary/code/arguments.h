/* What a call is given, as far as its function's code tells. Each architecture implements this. */
#pragma once

#include "binary/code/code.h"

#define MAX_ARGUMENT_VALUES 8

/* The constants that reach an instruction in one place, over all paths through its function. */
struct values {
    size_t count;
    bool certain; /* no path brings anything else */
    struct value {
        uint64_t number;
        uint64_t slot;   /* the GOT slot that it was loaded from, or 0 */
        uint64_t set_at; /* the instruction that loaded it */
    } list[MAX_ARGUMENT_VALUES];
};

/* The integer argument at a position from 0 on, for the call at index. */
struct values decode_argument(struct module *module, const struct code *code, uint32_t index,
                              unsigned position);

/* The same, if it is one constant on every path; else 0. */
uint64_t decode_constant_argument(struct module *module, const struct code *code, uint32_t index,
                                  unsigned position);

/* The GOT slot that the register of an indirect call or jump is always loaded from, or 0. */
uint64_t decode_target_slot(struct module *module, const struct code *code, uint32_t index);
