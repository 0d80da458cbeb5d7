#include "binary/zydis_x86_64.h"

bool zydis_decode(const uint8_t *bytes, size_t size, uint64_t address, struct decoded *decoded)
{
    ZydisDecoder decoder;

    decoded->address = address;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return ZYAN_SUCCESS(
        ZydisDecoderDecodeFull(&decoder, bytes, size, &decoded->instruction, decoded->operands));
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
