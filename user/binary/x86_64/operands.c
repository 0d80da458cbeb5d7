#include "binary/x86_64/operands.h"

#include <string.h>

#include "base/hash.h"

#define MAX_FRAME_BYTES (1ULL << 20)

struct datum datum_mix(struct datum left, struct datum right)
{
    uint64_t number = (left.number * HASH_MULTIPLIER + right.number + 1) * HASH_MULTIPLIER;

    return (struct datum){number ^ number >> 29, left.sources | right.sources,
                          MAX(left.labour, right.labour), false};
}

struct datum datum_sum(struct datum left, struct datum right, uint64_t factor)
{
    bool counts = left.is_exact || right.is_exact || (left.number == right.number && factor == 1);

    return (struct datum){left.number + factor * right.number, left.sources | right.sources,
                          MAX(left.labour, right.labour) + !counts,
                          left.is_exact && right.is_exact};
}

struct datum datum_cut(struct datum datum, unsigned bits)
{
    if (datum.is_exact && bits < 64)
        datum.number &= (1ULL << bits) - 1;
    return datum;
}

uint64_t memory_source(struct machine *machine, uint64_t address)
{
    size_t index = 0;

    while (index < machine->word_count && machine->words[index] != address)
        index++;
    if (index == machine->word_count && index < MACHINE_MAX_WORDS)
        machine->words[machine->word_count++] = address;
    return 1ULL << index;
}

static size_t find_cell(const struct machine *machine, uint64_t address)
{
    size_t index = 0;

    while (index < machine->cell_count && machine->cells[index].address != address)
        index++;
    return index;
}

bool memory_is_stack(const struct machine *machine, uint64_t address)
{
    return address - machine->stacks[0] + MAX_FRAME_BYTES < 2 * MAX_FRAME_BYTES ||
           address - machine->stacks[1] + MAX_FRAME_BYTES < 2 * MAX_FRAME_BYTES;
}

struct datum memory_read(struct machine *machine, uint64_t address)
{
    size_t index = find_cell(machine, address);

    machine->conduct.addresses = (machine->conduct.addresses + address) * HASH_MULTIPLIER;
    if (index < machine->cell_count)
        return machine->cells[index].datum;
    if (machine->stack_may_hold_time && memory_is_stack(machine, address))
        return machine->time;
    machine->conduct.shared_reads += !memory_is_stack(machine, address);
    return datum_mix(datum_exact(address),
                     (struct datum){.sources = memory_source(machine, address)});
}

bool memory_write(struct machine *machine, uint64_t address, struct datum datum)
{
    size_t index = find_cell(machine, address);

    if (index == MACHINE_MAX_CELLS)
        return false;
    machine->cells[index] = (struct cell){address, datum};
    machine->cell_count += index == machine->cell_count;
    return memory_is_stack(machine, address);
}

int operand_register(ZydisRegister part)
{
    ZydisRegister full = zydis_full_register(part);

    if (full >= ZYDIS_REGISTER_RAX && full <= ZYDIS_REGISTER_R15)
        return (int)(full - ZYDIS_REGISTER_RAX);
    if (full >= ZYDIS_REGISTER_ZMM0 && full <= ZYDIS_REGISTER_ZMM15)
        return (int)(MACHINE_FIRST_VECTOR + full - ZYDIS_REGISTER_ZMM0);
    return -1;
}

static bool is_second_byte(ZydisRegister part)
{
    return part >= ZYDIS_REGISTER_AH && part <= ZYDIS_REGISTER_BH;
}

static struct datum read_register(const struct machine *machine, ZydisRegister part)
{
    int index = operand_register(part);
    struct datum datum = index < 0 ? (struct datum){.is_exact = !part} : machine->registers[index];

    return is_second_byte(part) ? datum_mix(datum, datum_exact(part)) : datum;
}

struct datum operand_address(struct machine *machine, const struct decoded *decoded, size_t index)
{
    const ZydisDecodedOperandMem *memory = &decoded->operands[index].mem;
    uint64_t fixed;

    if (zydis_fixed_address(decoded, &decoded->operands[index], &fixed))
        return datum_exact(fixed);
    return datum_sum(datum_sum(read_register(machine, memory->base),
                               read_register(machine, memory->index), memory->scale),
                     datum_exact(memory->disp.value), 1);
}

/* Unoptimised atomics choose their memory order from a table of jumps. */
static bool read_jump_table(const struct machine *machine, uint64_t address, size_t size,
                            uint64_t *entry)
{
    size_t found = size;
    const uint8_t *bytes = !machine->is_sampled && size <= sizeof(*entry)
                               ? module_bytes(machine->module, address, &found)
                               : NULL;

    *entry = 0;
    if (!bytes || found < size)
        return false;
    memcpy(entry, bytes, size);
    return true;
}

struct datum operand_read(struct machine *machine, const struct decoded *decoded, size_t index)
{
    const ZydisDecodedOperand *operand = &decoded->operands[index];
    uint64_t entry;

    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return datum_exact(operand->imm.value.u);
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
        return datum_cut(read_register(machine, operand->reg.value), operand->size);

    struct datum address = operand_address(machine, decoded, index);
    if (operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN)
        return address;
    if (address.is_exact && operand->mem.index &&
        read_jump_table(machine, address.number, operand->size / 8, &entry))
        return datum_exact(entry);

    struct datum datum = datum_cut(memory_read(machine, address.number), operand->size);
    /* No other thread writes a thread's own variables. */
    if (operand->mem.segment == ZYDIS_REGISTER_FS)
        datum.sources = 0;
    else if (address.is_exact)
        machine->conduct.variable = address.number;
    return datum;
}

/* Compilers do not rely on the rest of a register of which they have written a part. */
bool operand_write(struct machine *machine, const struct decoded *decoded, size_t index,
                   struct datum datum)
{
    const ZydisDecodedOperand *operand = &decoded->operands[index];

    datum = datum_cut(datum, operand->size);
    machine->conduct.labour = MAX(machine->conduct.labour, datum.labour);
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
        return memory_write(machine, operand_address(machine, decoded, index).number, datum);

    int target = operand_register(operand->reg.value);
    if (target < 0 || is_second_byte(operand->reg.value))
        return false;
    machine->registers[target] = datum;
    return true;
}
