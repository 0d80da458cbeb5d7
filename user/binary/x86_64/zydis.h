/* Zydis, set up for 64-bit code. */
#pragma once

#include <Zydis/Zydis.h>

#include "arch_unwind.h"
#include "binary/code/decode.h"
#include "binary/module.h"

struct decoded {
    uint64_t address;
    ZydisDecoder decoder;
    ZydisDecoderContext context;
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

/* By DWARF's numbers. */
extern const ZydisRegister zydis_dwarf_registers[UNWIND_REGISTER_COUNT];

bool zydis_decode(const uint8_t *bytes, size_t size, uint64_t address, struct decoded *decoded);

/* Its two steps. */
bool zydis_decode_opcode(const uint8_t *bytes, size_t size, uint64_t address,
                         struct decoded *decoded);
bool zydis_decode_operands(struct decoded *decoded);

/* The address of a relative branch's target, or of a memory operand that uses no register. */
bool zydis_fixed_address(const struct decoded *decoded, const ZydisDecodedOperand *operand,
                         uint64_t *address);

/* rax for eax, ax and al. */
ZydisRegister zydis_full_register(ZydisRegister part);

/* Whether the instruction may change any part of a register. */
bool zydis_writes(const struct decoded *decoded, ZydisRegister full);

/* The operand through which it reads or writes memory, other than by pushing or popping; or NULL.
 */
const ZydisDecodedOperand *zydis_memory_operand(const struct decoded *decoded);

/* Decodes an instruction of a module's function. */
bool zydis_decode_in(struct module *module, const struct instruction *instruction,
                     struct decoded *decoded);
