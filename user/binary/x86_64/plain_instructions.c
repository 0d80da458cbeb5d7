/*
 * A function is decoded from its start to find one call in it, and Zydis takes over 100 ns for each
 * instruction on the way. Most need only their length, which follows from the form of the opcode.
 */
#include "binary/code/plain_instructions.h"

#include <string.h>

#define MAX_INSTRUCTION_SIZE 15
#define MAX_PREFIXES 3
#define OPERAND_SIZE_PREFIX 0x66
#define REX_W 0x08

enum form {
    UNUSUAL = '.',
    PREFIX = 'p',
    BARE = '-',
    IMMEDIATE_8 = 'b',
    IMMEDIATE = 'z',    /* of 16 or 32 bits */
    IMMEDIATE_64 = 'q', /* the same, or 64 */
    MODRM = 'm',
    MODRM_IMMEDIATE_8 = 'B',
    MODRM_IMMEDIATE = 'Z',
    GROUP = 'g', /* the ModRM byte says which instruction it is */
    BRANCH_8 = 'j',
    BRANCH_32 = 'J',
    JUMP_8 = 'k',
    JUMP_32 = 'K',
    CALL_32 = 'C',
    RETURN = 'r',
    ESCAPE = 'e', /* to another map of opcodes */
};

/* clang-format off */
static const uint8_t one_byte_forms[] =
 /*  0123456789abcdef */
    "mmmmbz..mmmmbz.e"
    "mmmmbz..mmmmbz.."
    "mmmmbz..mmmmbzp."
    "mmmmbz..mmmmbzp."
    "................"
    "----------------"
    "..em..p.zZbB...."
    "jjjjjjjjjjjjjjjj"
    "BZ.Bmmmmmmmm.m.."
    ".---------......"
    "....----bz------"
    "bbbbbbbbqqqqqqqq"
    "BB.reegg.-......"
    "mmmm....mmmmmmmm"
    "........CK.k...."
    "p.pp..gg.......g";

/* After 0f, and in the first map of VEX and EVEX. */
static const uint8_t two_byte_forms[] =
 /*  0123456789abcdef */
    ".............m.."
    "mmmmmmmmm.....mm"
    "........mmmmmmmm"
    "........e.e....."
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "BBBBmmm-....mmmm"
    "JJJJJJJJJJJJJJJJ"
    "mmmmmmmmmmmmmmmm"
    "...mBm.....mBm.m"
    "mm.m..mmm.Bmmmmm"
    "mmBmBBB.--------"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmm.";
/* clang-format on */

struct reader {
    const uint8_t *at;
    bool has_short_operands;
    bool has_wide_operands;
};

static int32_t int32_at(const uint8_t *bytes)
{
    int32_t value;

    memcpy(&value, bytes, sizeof(value));
    return value;
}

static void read_prefixes(struct reader *reader)
{
    for (int i = 0; i < MAX_PREFIXES && one_byte_forms[*reader->at] == PREFIX; i++) {
        reader->has_short_operands |= *reader->at == OPERAND_SIZE_PREFIX;
        reader->at++;
    }
    if (*reader->at >> 4 == 4)
        reader->has_wide_operands = *reader->at++ & REX_W;
}

static enum form read_vector_opcode(struct reader *reader, size_t prefix_size, unsigned map)
{
    enum form in_first_map = two_byte_forms[reader->at[prefix_size]];

    reader->at += prefix_size + 1;
    if (map == 1)
        return in_first_map == BRANCH_32 ? UNUSUAL : in_first_map;
    return map == 2 ? MODRM : map == 3 ? MODRM_IMMEDIATE_8 : UNUSUAL;
}

static enum form read_escaped_opcode(struct reader *reader, uint8_t escape)
{
    const uint8_t next = *reader->at++;

    switch (escape) {
    case 0x0f:
        if (two_byte_forms[next] != ESCAPE)
            return two_byte_forms[next];
        return read_vector_opcode(reader, 0, next == 0x38 ? 2 : 3);
    case 0xc5: /* VEX, in two bytes and in three */
        return read_vector_opcode(reader, 0, 1);
    case 0xc4:
        return read_vector_opcode(reader, 1, next & 0x1f);
    default: /* EVEX */
        return read_vector_opcode(reader, 2, next & 0x0f);
    }
}

static enum form form_in_group(uint8_t opcode, unsigned member)
{
    enum form with_immediate = opcode % 2 ? MODRM_IMMEDIATE : MODRM_IMMEDIATE_8;

    if (opcode == 0xff) /* inc, dec and push; the rest are calls and jumps */
        return member < 2 || member == 6 ? MODRM : UNUSUAL;
    if (opcode >= 0xf6) /* test; then not, neg, mul and div */
        return member < 2 ? with_immediate : MODRM;
    return member == 0 ? with_immediate : UNUSUAL; /* mov */
}

static enum form read_opcode(struct reader *reader)
{
    uint8_t opcode = *reader->at++;
    enum form form = one_byte_forms[opcode];

    if (form == ESCAPE)
        return read_escaped_opcode(reader, opcode);
    return form == GROUP ? form_in_group(opcode, *reader->at >> 3 & 7) : form;
}

static size_t immediate_size(const struct reader *reader)
{
    return reader->has_short_operands && !reader->has_wide_operands ? 2 : 4;
}

/* Returns false for an operand at an absolute address. */
static bool read_operands(struct reader *reader, size_t immediate, const uint8_t *first,
                          struct instruction *instruction)
{
    static const uint8_t displacement_sizes[] = {0, 1, 4, 0};
    const uint8_t *modrm = reader->at;
    unsigned mode = *modrm >> 6;
    bool has_sib = mode != 3 && (*modrm & 7) == 4;
    bool has_no_base = mode == 0 && (modrm[has_sib] & 7) == 5;

    reader->at += 1 + has_sib + (has_no_base ? 4 : displacement_sizes[mode]) + immediate;
    if (!has_no_base)
        return true;
    if (has_sib)
        return (modrm[1] >> 3 & 7) != 4;
    instruction->data = instruction->range.start + (reader->at - first) + int32_at(modrm + 1);
    return true;
}

static bool read_target(struct reader *reader, size_t size, enum flow flow, const uint8_t *first,
                        struct instruction *instruction)
{
    int32_t distance = size == 1 ? (int32_t)(int8_t)*reader->at : int32_at(reader->at);

    reader->at += size;
    instruction->flow = flow;
    instruction->target = instruction->range.start + (reader->at - first) + distance;
    return !reader->has_short_operands;
}

static bool read_form(struct reader *reader, enum form form, const uint8_t *first,
                      struct instruction *instruction)
{
    switch (form) {
    case MODRM:
        return read_operands(reader, 0, first, instruction);
    case MODRM_IMMEDIATE_8:
        return read_operands(reader, 1, first, instruction);
    case MODRM_IMMEDIATE:
        return read_operands(reader, immediate_size(reader), first, instruction);
    case IMMEDIATE_8:
        reader->at++;
        return true;
    case IMMEDIATE:
    case IMMEDIATE_64:
        reader->at +=
            form == IMMEDIATE_64 && reader->has_wide_operands ? 8 : immediate_size(reader);
        return true;
    case BRANCH_8:
    case BRANCH_32:
        return read_target(reader, form == BRANCH_8 ? 1 : 4, FLOW_BRANCH, first, instruction);
    case JUMP_8:
    case JUMP_32:
        return read_target(reader, form == JUMP_8 ? 1 : 4, FLOW_JUMP, first, instruction);
    case CALL_32:
        return read_target(reader, 4, FLOW_CALL, first, instruction);
    case RETURN:
        instruction->flow = FLOW_STOP;
        return true;
    default:
        return form == BARE;
    }
}

bool plain_instruction(const uint8_t *bytes, size_t size, uint64_t address,
                       struct instruction *instruction)
{
    struct reader reader = {.at = bytes};

    if (size < MAX_INSTRUCTION_SIZE)
        return false;
    *instruction = (struct instruction){.range.start = address};
    read_prefixes(&reader);
    if (!read_form(&reader, read_opcode(&reader), bytes, instruction))
        return false;
    instruction->range.end = address + (reader.at - bytes);
    return reader.at - bytes <= MAX_INSTRUCTION_SIZE;
}
