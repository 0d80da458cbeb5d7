#include "binary/x86_64/zydis.h"

#include <string.h>

const ZydisRegister zydis_dwarf_registers[UNWIND_REGISTER_COUNT] = {
    ZYDIS_REGISTER_RAX, ZYDIS_REGISTER_RDX, ZYDIS_REGISTER_RCX, ZYDIS_REGISTER_RBX,
    ZYDIS_REGISTER_RSI, ZYDIS_REGISTER_RDI, ZYDIS_REGISTER_RBP, ZYDIS_REGISTER_RSP,
    ZYDIS_REGISTER_R8,  ZYDIS_REGISTER_R9,  ZYDIS_REGISTER_R10, ZYDIS_REGISTER_R11,
    ZYDIS_REGISTER_R12, ZYDIS_REGISTER_R13, ZYDIS_REGISTER_R14, ZYDIS_REGISTER_R15,
};

bool zydis_decode_opcode(const uint8_t *bytes, size_t size, uint64_t address,
                         struct decoded *decoded)
{
    decoded->address = address;
    ZydisDecoderInit(&decoded->decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoded->decoder, &decoded->context, bytes,
                                                      size, &decoded->instruction));
}

bool zydis_decode_operands(struct decoded *decoded)
{
    memset(decoded->operands, 0, sizeof(decoded->operands));
    return ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&decoded->decoder, &decoded->context,
                                                   &decoded->instruction, decoded->operands,
                                                   decoded->instruction.operand_count));
}

bool zydis_decode(const uint8_t *bytes, size_t size, uint64_t address, struct decoded *decoded)
{
    return zydis_decode_opcode(bytes, size, address, decoded) && zydis_decode_operands(decoded);
}

bool zydis_fixed_address(const struct decoded *decoded, const ZydisDecodedOperand *operand,
                         uint64_t *address)
{
    ZyanU64 result;

    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
        (operand->mem.segment == ZYDIS_REGISTER_FS || operand->mem.segment == ZYDIS_REGISTER_GS))
        return false;
    if (ZYAN_FAILED(
            ZydisCalcAbsoluteAddress(&decoded->instruction, operand, decoded->address, &result)))
        return false;
    *address = result;
    return true;
}

ZydisRegister zydis_full_register(ZydisRegister part)
{
    return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);
}

bool zydis_writes(const struct decoded *decoded, ZydisRegister full)
{
    for (size_t i = 0; i < decoded->instruction.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];

        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
            operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
            zydis_full_register(operand->reg.value) == full)
            return true;
    }
    return false;
}

const ZydisDecodedOperand *zydis_memory_operand(const struct decoded *decoded)
{
    ZydisInstructionCategory category = decoded->instruction.meta.category;

    if (category == ZYDIS_CATEGORY_WIDENOP || category == ZYDIS_CATEGORY_PREFETCH)
        return NULL;
    for (size_t i = 0; i < decoded->instruction.operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];

        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
            operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN)
            return operand;
    }
    return NULL;
}

bool zydis_decode_in(struct module *module, const struct instruction *instruction,
                     struct decoded *decoded)
{
    const struct range *range = &instruction->range;
    size_t size = range->end - range->start;
    const uint8_t *bytes = module_bytes(module, range->start, &size);

    return bytes && zydis_decode(bytes, size, range->start, decoded);
}
