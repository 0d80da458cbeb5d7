#include "binary/code/decode.h"

#include <string.h>

#include "binary/x86_64/zydis.h"

#define CALL_OPCODE 0xe8

static enum flow flow_of(const ZydisDecodedInstruction *instruction)
{
    switch (instruction->meta.category) {
    case ZYDIS_CATEGORY_CALL:
        return FLOW_CALL;
    case ZYDIS_CATEGORY_COND_BR:
        return instruction->attributes & ZYDIS_ATTRIB_IS_RELATIVE ? FLOW_BRANCH : FLOW_NEXT;
    case ZYDIS_CATEGORY_UNCOND_BR:
        return instruction->mnemonic == ZYDIS_MNEMONIC_JMP ? FLOW_JUMP : FLOW_NEXT;
    case ZYDIS_CATEGORY_RET:
        return FLOW_STOP;
    default:
        return instruction->mnemonic == ZYDIS_MNEMONIC_UD2 ||
                       instruction->mnemonic == ZYDIS_MNEMONIC_HLT ||
                       instruction->mnemonic == ZYDIS_MNEMONIC_INT3
                   ? FLOW_STOP
                   : FLOW_NEXT;
    }
}

struct instruction decode_instruction(const uint8_t *bytes, size_t size, uint64_t address)
{
    struct decoded decoded;

    if (!zydis_decode_opcode(bytes, size, address, &decoded))
        return (struct instruction){.range = {address, address + 1}, .flow = FLOW_STOP};
    ZydisMnemonic mnemonic = decoded.instruction.mnemonic;
    struct instruction instruction = {
        .range = {address, address + decoded.instruction.length},
        .flow = flow_of(&decoded.instruction),
        .spin_hint = mnemonic == ZYDIS_MNEMONIC_PAUSE || mnemonic == ZYDIS_MNEMONIC_TPAUSE ||
                     mnemonic == ZYDIS_MNEMONIC_UMWAIT,
        .returns = decoded.instruction.meta.category == ZYDIS_CATEGORY_RET,
        .enters_kernel = mnemonic == ZYDIS_MNEMONIC_SYSCALL,
        .padding = mnemonic == ZYDIS_MNEMONIC_NOP,
    };
    bool branches = instruction.flow != FLOW_NEXT && instruction.flow != FLOW_STOP;
    /* Operands take as long to decode as the rest. Only mode 0 can give a fixed address. */
    if (!(branches || (decoded.instruction.raw.disp.size && !decoded.instruction.raw.modrm.mod)) ||
        !zydis_decode_operands(&decoded))
        return instruction;
    if (branches && zydis_fixed_address(&decoded, &decoded.operands[0], &instruction.target))
        instruction.through_slot = decoded.operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY;
    for (size_t i = 0; i < decoded.instruction.operand_count_visible; i++) {
        if (decoded.operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
            zydis_fixed_address(&decoded, &decoded.operands[i], &instruction.data);
    }
    return instruction;
}

uint64_t decode_direct_call(const uint8_t *bytes, uint64_t address)
{
    int32_t distance;

    memcpy(&distance, bytes + 1, sizeof(distance));
    return bytes[0] == CALL_OPCODE ? address + ARCH_DIRECT_CALL_SIZE + distance : 0;
}

/* By the second byte, as the first is common. */
static bool has_pair(const uint8_t *bytes, size_t size, uint8_t first, uint8_t second)
{
    const uint8_t *end = bytes + size;

    for (const uint8_t *at = bytes; (at = memchr(at, second, end - at)); at++) {
        if (at > bytes && at[-1] == first)
            return true;
    }
    return false;
}

/* pause, and the opcode that tpause and umwait share with others. */
bool decode_may_have_spin_hint(const uint8_t *bytes, size_t size)
{
    return has_pair(bytes, size, 0xf3, 0x90) || has_pair(bytes, size, 0x0f, 0xae);
}
