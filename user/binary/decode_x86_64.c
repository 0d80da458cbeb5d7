#include "binary/decode.h"

#include <stdlib.h>
#include <string.h>

#include "binary/module_private.h"
#include "binary/zydis_x86_64.h"

#define SCAN_BLOCK_SIZE (1 << 16)
#define SHORT_JUMP 0xeb
#define SHORT_BRANCHES 0x70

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

    if (!zydis_decode(bytes, size, address, &decoded))
        return (struct instruction){.range = {address, address + 1}, .flow = FLOW_STOP};
    ZydisMnemonic mnemonic = decoded.instruction.mnemonic;
    struct instruction instruction = {
        .range = {address, address + decoded.instruction.length},
        .flow = flow_of(&decoded.instruction),
        .spin_hint = mnemonic == ZYDIS_MNEMONIC_PAUSE || mnemonic == ZYDIS_MNEMONIC_TPAUSE ||
                     mnemonic == ZYDIS_MNEMONIC_UMWAIT,
        .system_call = mnemonic == ZYDIS_MNEMONIC_SYSCALL,
    };
    if (instruction.flow != FLOW_NEXT && instruction.flow != FLOW_STOP &&
        zydis_fixed_address(&decoded, &decoded.operands[0], &instruction.target))
        instruction.through_slot = decoded.operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY;
    for (size_t i = 0; i < decoded.instruction.operand_count_visible; i++) {
        if (decoded.operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
            zydis_fixed_address(&decoded, &decoded.operands[i], &instruction.data);
    }
    return instruction;
}

static int compare_addresses(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;

    return (a > b) - (a < b);
}

static inline bool is_target(GArray *targets, uint64_t address)
{
    const uint64_t *sorted = &g_array_index(targets, uint64_t, 0);

    /* One comparison, as either of two would go both ways at random. */
    return address - sorted[0] <= sorted[targets->len - 1] - sorted[0] &&
           bsearch(&address, sorted, targets->len, sizeof(address), compare_addresses);
}

/* Calls, jumps and loads of a slot all end in a distance from their own end. */
static bool may_refer(const uint8_t *bytes, uint64_t address, GArray *targets)
{
    int32_t distance;

    memcpy(&distance, bytes, sizeof(distance));
    if (is_target(targets, address + sizeof(distance) + distance))
        return true;
    return (bytes[0] == SHORT_JUMP || (bytes[0] & 0xf0) == SHORT_BRANCHES) &&
           is_target(targets, address + 2 + (int8_t)bytes[1]);
}

void decode_find_references(struct module *module, struct range range, GArray *targets,
                            GArray *addresses)
{
    if (!targets->len)
        return;
    g_array_sort(targets, compare_addresses);
    g_autofree uint8_t *block = g_malloc(SCAN_BLOCK_SIZE + sizeof(int32_t));
    for (uint64_t start = range.start; start < range.end; start += SCAN_BLOCK_SIZE) {
        size_t size = MIN(SCAN_BLOCK_SIZE + sizeof(int32_t), range.end - start);

        if (!elf_file_read_uncached(module_file(module), start, block, size))
            return;
        memset(block + size, 0, MIN(sizeof(int32_t), SCAN_BLOCK_SIZE + sizeof(int32_t) - size));
        for (uint64_t at = start; at < start + MIN(size, SCAN_BLOCK_SIZE); at++) {
            if (may_refer(block + (at - start), at, targets))
                g_array_append_val(addresses, at);
        }
    }
}
