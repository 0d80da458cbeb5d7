/* The machine's registers and memory, as operands name them. For machine.c only. */
#pragma once

#include "binary/spin/machine.h"
#include "binary/x86_64/zydis.h"

/* The integer registers come first, in Zydis's order, and then the vector registers. */
#define MACHINE_REGISTER(name) (ZYDIS_REGISTER_##name - ZYDIS_REGISTER_RAX)
#define MACHINE_FIRST_VECTOR 16
#define MACHINE_FLAGS (ARCH_MACHINE_REGISTERS - 1)

static inline struct datum datum_exact(uint64_t number)
{
    return (struct datum){.number = number, .is_exact = true};
}

/* Something that depends on both. */
struct datum datum_mix(struct datum left, struct datum right);
struct datum datum_sum(struct datum left, struct datum right, uint64_t factor);
/* An exact number is cut to that many bits; a made-up one stays whole, and so distinct. */
struct datum datum_cut(struct datum datum, unsigned bits);

/* The bit of `sources` for an address. */
uint64_t memory_source(struct machine *machine, uint64_t address);
bool memory_is_stack(const struct machine *machine, uint64_t address);
struct datum memory_read(struct machine *machine, uint64_t address);
/* False outside the stack. */
bool memory_write(struct machine *machine, uint64_t address, struct datum datum);

/* The index of a register, or -1 if the machine has no such. */
int operand_register(ZydisRegister part);
struct datum operand_address(struct machine *machine, const struct decoded *decoded, size_t index);
struct datum operand_read(struct machine *machine, const struct decoded *decoded, size_t index);
bool operand_write(struct machine *machine, const struct decoded *decoded, size_t index,
                   struct datum datum);
