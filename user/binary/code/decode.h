/* The processor's instructions, as far as control flow and arguments go. */
#pragma once

#include "binary/code/code.h"

#define SYSTEM_CALL_SIZE 2
#define DIRECT_CALL_SIZE 5
#define MAX_ARGUMENT_VALUES 8

/* Bytes that do not decode give a FLOW_STOP of length 1. */
struct instruction decode_instruction(const uint8_t *bytes, size_t size, uint64_t address);

/* Where these DIRECT_CALL_SIZE bytes would call if they were an instruction, or 0. */
uint64_t decode_direct_call(const uint8_t *bytes, uint64_t address);

/* Decodes nothing, so it can say yes wrongly. */
bool decode_may_have_spin_hint(const uint8_t *bytes, size_t size);

/* The constants that reach an instruction in one register, over all paths through its function. */
struct values {
    size_t count;
    bool certain; /* no path brings anything else */
    struct value {
        uint64_t number;
        uint64_t slot;   /* the GOT slot that it was loaded from, or 0 */
        uint64_t set_at; /* the instruction that loaded it */
    } list[MAX_ARGUMENT_VALUES];
};

/* The integer argument at a position from 0 to 5, for the call at index. */
struct values decode_argument(struct module *module, const struct code *code, uint32_t index,
                              unsigned position);

/* The same, if it is one constant on every path; else 0. */
uint64_t decode_constant_argument(struct module *module, const struct code *code, uint32_t index,
                                  unsigned position);

/* The GOT slot that the register of an indirect call or jump is always loaded from, or 0. */
uint64_t decode_target_slot(struct module *module, const struct code *code, uint32_t index);
