#include "binary/code/effects.h"

#include "binary/x86_64/zydis.h"

#define FIRST_VECTOR 16
#define FLAGS 48

static uint64_t register_bit(ZydisRegister part)
{
    ZydisRegister full = zydis_full_register(part);

    if (ZydisRegisterGetClass(part) == ZYDIS_REGCLASS_FLAGS)
        return 1ULL << FLAGS;
    if (full >= ZYDIS_REGISTER_RAX && full <= ZYDIS_REGISTER_R15 && full != ZYDIS_REGISTER_RSP)
        return 1ULL << (full - ZYDIS_REGISTER_RAX);
    /* Compilers park integers in vector registers too. */
    if (full >= ZYDIS_REGISTER_ZMM0 && full <= ZYDIS_REGISTER_ZMM31)
        return 1ULL << (FIRST_VECTOR + full - ZYDIS_REGISTER_ZMM0);
    return 0;
}

static void add_memory(struct effects *effects, const ZydisDecodedOperand *operand)
{
    const ZydisDecodedOperandMem *memory = &operand->mem;

    if (memory->type == ZYDIS_MEMOP_TYPE_AGEN) {
        effects->reads |= register_bit(memory->base) | register_bit(memory->index);
    } else if ((memory->base == ZYDIS_REGISTER_RSP || memory->base == ZYDIS_REGISTER_RBP) &&
               !memory->index && operand->visibility == ZYDIS_OPERAND_VISIBILITY_EXPLICIT) {
        effects->slot = (uint64_t)memory->base << 32 | (uint32_t)memory->disp.value;
        effects->reads_slot = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ;
        effects->writes_slot = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    }
}

static bool zeroes_a_register(const struct decoded *decoded)
{
    ZydisMnemonic mnemonic = decoded->instruction.mnemonic;
    const ZydisDecodedOperand *operands = decoded->operands;

    return (mnemonic == ZYDIS_MNEMONIC_XOR || mnemonic == ZYDIS_MNEMONIC_PXOR) &&
           operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
           operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
           operands[0].reg.value == operands[1].reg.value;
}

struct effects effects_of(struct module *module, const struct instruction *instruction)
{
    struct decoded decoded;

    if (instruction->flow == FLOW_CALL)
        return (struct effects){.writes = register_bit(ZYDIS_REGISTER_RAX) | 1ULL << FLAGS};
    if (instruction->padding || !zydis_decode_in(module, instruction, &decoded))
        return (struct effects){0};

    ZydisMnemonic mnemonic = decoded.instruction.mnemonic;
    struct effects effects = {
        .multiplies = mnemonic == ZYDIS_MNEMONIC_IMUL || mnemonic == ZYDIS_MNEMONIC_MUL,
        .divides = mnemonic == ZYDIS_MNEMONIC_IDIV || mnemonic == ZYDIS_MNEMONIC_DIV,
        .is_atomic = decoded.instruction.attributes & ZYDIS_ATTRIB_HAS_LOCK,
    };
    for (size_t i = 0; i < decoded.instruction.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded.operands[i];

        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
            add_memory(&effects, operand);
        if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
            continue;
        if (operand->actions & (ZYDIS_OPERAND_ACTION_MASK_READ | ZYDIS_OPERAND_ACTION_CONDWRITE))
            effects.reads |= register_bit(operand->reg.value);
        if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            effects.writes |= register_bit(operand->reg.value);
    }
    if (zeroes_a_register(&decoded))
        effects.reads = 0;
    return effects;
}
