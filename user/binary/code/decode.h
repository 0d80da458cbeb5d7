/* Single instructions, as far as control flow goes. Each architecture implements this. */
#pragma once

#include "arch_binary.h"
#include "binary/ranges.h"

enum flow {
    FLOW_NEXT,
    FLOW_CALL,
    FLOW_BRANCH, /* conditional */
    FLOW_JUMP,
    FLOW_STOP, /* a return, a trap, or bytes that are no instruction */
};

struct instruction {
    struct range range;
    uint64_t target; /* of a direct call or jump, or with through_slot the pointer's address */
    uint64_t data;   /* the fixed address of a memory operand, or 0 */
    uint8_t flow;    /* enum flow */
    bool through_slot;
    bool spin_hint;
    bool returns;
    bool enters_kernel;
    bool padding; /* it does nothing */
};

/* Bytes that do not decode give a FLOW_STOP as long as the shortest instruction. */
struct instruction decode_instruction(const uint8_t *bytes, size_t size, uint64_t address);

/* Where these ARCH_DIRECT_CALL_SIZE bytes would call if they were an instruction, or 0. */
uint64_t decode_direct_call(const uint8_t *bytes, uint64_t address);

/* Decodes nothing, so it can say yes wrongly. */
bool decode_may_have_spin_hint(const uint8_t *bytes, size_t size);
