#include "binary/code/accesses.h"

#include "binary/code/code.h"
#include "binary/x86_64/zydis.h"

/* How far after a load its store may come, in instructions. */
#define MAX_UPDATE_LENGTH 8
/* In place of a register's number. */
#define ACCESS_NO_REGISTER (-1)
#define ACCESS_FROM_IP (-2)

static bool number_register(ZydisRegister name, int8_t *number)
{
    *number = name == ZYDIS_REGISTER_RIP ? ACCESS_FROM_IP : ACCESS_NO_REGISTER;
    for (int i = 0; i < UNWIND_REGISTER_COUNT; i++) {
        if (zydis_dwarf_registers[i] == name)
            *number = (int8_t)i;
    }
    return *number != ACCESS_NO_REGISTER || name == ZYDIS_REGISTER_NONE;
}

static struct access access_of(const struct decoded *decoded, uint64_t ip)
{
    const ZydisDecodedOperand *operand = zydis_memory_operand(decoded);
    struct access access = {.instruction = decoded->address};

    if (!operand || operand->mem.segment == ZYDIS_REGISTER_FS ||
        operand->mem.segment == ZYDIS_REGISTER_GS || operand->mem.base == ZYDIS_REGISTER_RSP ||
        !number_register(operand->mem.base, &access.base) ||
        !number_register(operand->mem.index, &access.index))
        return (struct access){0};
    access.displacement = operand->mem.disp.value;
    if (access.base == ACCESS_FROM_IP)
        access.displacement += (int64_t)(decoded->address + decoded->instruction.length - ip);
    access.scale = operand->mem.scale;
    access.size = MIN(operand->size / 8, UINT8_MAX);
    access.writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    access.only_stores = !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ);
    /* An exchange with memory is locked without the prefix. */
    access.is_atomic = decoded->instruction.attributes & ZYDIS_ATTRIB_HAS_LOCK ||
                       decoded->instruction.mnemonic == ZYDIS_MNEMONIC_XCHG;
    return access;
}

static bool changes_address(const struct decoded *decoded, const struct access *access)
{
    return (access->base >= 0 && zydis_writes(decoded, zydis_dwarf_registers[access->base])) ||
           (access->index >= 0 && zydis_writes(decoded, zydis_dwarf_registers[access->index]));
}

static bool same_place(const struct access *a, const struct access *b)
{
    return a->displacement == b->displacement && a->base == b->base && a->index == b->index &&
           a->scale == b->scale;
}

/* Stores are buffered, so it is the load of `x += 1` that stalls and gets the samples. */
static bool is_stored_back(struct module *module, const struct code *code, uint32_t load,
                           const struct access *access, uint64_t ip)
{
    struct decoded decoded;

    for (uint32_t i = load; i < MIN(load + MAX_UPDATE_LENGTH, code->instructions->len); i++) {
        if (code_instruction(code, i)->flow != FLOW_NEXT ||
            !zydis_decode_in(module, code_instruction(code, i), &decoded))
            return false;
        struct access other = access_of(&decoded, ip);
        if (other.writes && same_place(&other, access))
            return true;
        if (changes_address(&decoded, access))
            return false;
    }
    return false;
}

static bool follows_only_previous(const struct code *code, uint32_t index)
{
    g_autoptr(GArray) before = g_array_new(false, false, sizeof(uint32_t));

    code_predecessors(code, index, before);
    return before->len == 1 && g_array_index(before, uint32_t, 0) == index - 1 &&
           code_instruction(code, index - 1)->flow == FLOW_NEXT;
}

/* An atomic is so slow that a sample after it is its own, even where a branch also leads there. */
static bool follows_atomic(struct module *module, const struct code *code, uint32_t index)
{
    struct decoded decoded;

    return index && zydis_decode_in(module, code_instruction(code, index - 1), &decoded) &&
           access_of(&decoded, 0).is_atomic;
}

struct access access_at(struct module *module, uint64_t address)
{
    const struct code *code = code_of_function(module, address);
    struct decoded decoded;
    uint32_t index;

    if (!code || !code_find(code, address, &index) ||
        code_instruction(code, index)->range.start != address)
        return (struct access){0};

    bool shows_previous = follows_only_previous(code, index) || follows_atomic(module, code, index);
    for (uint32_t i = index - shows_previous; i <= index; i++) {
        if (!zydis_decode_in(module, code_instruction(code, i), &decoded))
            break;
        struct access access = access_of(&decoded, address);
        if (!access.size || (i < index && changes_address(&decoded, &access)))
            continue;
        access.writes = access.writes || is_stored_back(module, code, i, &access, address);
        return access;
    }
    return (struct access){0};
}

uint64_t access_address(const struct access *access, const struct unwind_registers *registers)
{
    uint64_t address = access->displacement;

    if (access->base != ACCESS_NO_REGISTER)
        address += access->base == ACCESS_FROM_IP ? registers->ip : registers->value[access->base];
    if (access->index != ACCESS_NO_REGISTER)
        address += registers->value[access->index] * access->scale;
    return address;
}
