/*
 * Finds a register's value by walking the function backwards from where it is used. Compilers hoist
 * constants out of loops, keep them in callee-saved registers or on the stack, and merge calls that
 * differ in an argument, so the walk follows moves and every path.
 */
#include "binary/code/arguments.h"
#include "base/hash.h"
#include "binary/elf/imports.h"
#include "binary/x86_64/zydis.h"

#define MAX_STEPS 50000
#define WORD_SIZE 8

/* Where the value is just before an instruction runs: a register, or the stack through one. */
struct whereabouts {
    uint32_t index;
    uint16_t base; /* ZydisRegister */
    bool on_stack;
    int32_t offset;
    int64_t addend; /* what is added to it on the way from here */
};

struct walk {
    struct module *module;
    const struct code *code;
    GArray *pending;  /* struct whereabouts */
    GHashTable *seen; /* their packed form -> their addend */
    struct values values;
};

/* g_direct_hash() would drop the upper half, which has the instruction. */
static guint hash_packed(const void *packed)
{
    return GPOINTER_TO_SIZE(packed) * HASH_MULTIPLIER >> 32;
}

/* Returns false for a value that changes each time round a loop. */
static bool follow(struct walk *walk, struct whereabouts place)
{
    void *packed =
        GSIZE_TO_POINTER((uint64_t)place.index << 40 | (uint64_t)(place.offset & 0xffffff) << 16 |
                         place.base << 1 | place.on_stack);
    void *addend;

    if (g_hash_table_lookup_extended(walk->seen, packed, NULL, &addend))
        return addend == GSIZE_TO_POINTER(place.addend);
    g_hash_table_insert(walk->seen, packed, GSIZE_TO_POINTER(place.addend));
    g_array_append_val(walk->pending, place);
    return true;
}

static bool follow_register(struct walk *walk, struct whereabouts place, ZydisRegister part)
{
    return follow(
        walk, (struct whereabouts){place.index, zydis_full_register(part), false, 0, place.addend});
}

static bool found(struct walk *walk, struct value value)
{
    struct values *values = &walk->values;

    for (size_t i = 0; i < values->count; i++) {
        if (values->list[i].number == value.number && values->list[i].slot == value.slot)
            return true;
    }
    if (values->count == MAX_ARGUMENT_VALUES)
        return false;
    values->list[values->count++] = value;
    return true;
}

static bool is_stack_word(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->size == 8 * WORD_SIZE &&
           (operand->mem.base == ZYDIS_REGISTER_RSP || operand->mem.base == ZYDIS_REGISTER_RBP) &&
           operand->mem.index == ZYDIS_REGISTER_NONE;
}

/* If so, the constant is added to *sum. */
static bool adds_constant(const struct decoded *decoded, int64_t *sum)
{
    const ZydisDecodedOperand *amount = &decoded->operands[1];
    ZydisMnemonic mnemonic = decoded->instruction.mnemonic;

    if ((mnemonic != ZYDIS_MNEMONIC_ADD && mnemonic != ZYDIS_MNEMONIC_SUB) ||
        amount->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return false;
    *sum += mnemonic == ZYDIS_MNEMONIC_ADD ? amount->imm.value.s : -amount->imm.value.s;
    return true;
}

static bool is_push(const struct decoded *decoded)
{
    return decoded->instruction.mnemonic == ZYDIS_MNEMONIC_PUSH;
}

static bool follow_source(struct walk *walk, struct whereabouts place,
                          const struct decoded *decoded)
{
    const ZydisDecodedOperand *source = &decoded->operands[!is_push(decoded)];
    struct value value = {.number = place.addend, .set_at = decoded->address};

    if (source->type == ZYDIS_OPERAND_TYPE_REGISTER)
        return follow_register(walk, place, source->reg.value);
    if (source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        value.number += source->imm.value.u;
        return found(walk, value);
    }
    if (is_stack_word(source)) {
        follow(walk, (struct whereabouts){place.index, source->mem.base, true,
                                          (int32_t)source->mem.disp.value, place.addend});
        return false; /* a callee could have changed it */
    }
    if (!zydis_fixed_address(decoded, source, &value.slot))
        return false;
    const struct import *import = import_in_slot(walk->module, value.slot);
    if (!import)
        return false;
    value.number = import->definition ? value.number + import->definition : 0;
    return found(walk, value);
}

static bool follow_address(struct walk *walk, struct whereabouts place,
                           const struct decoded *decoded)
{
    const ZydisDecodedOperand *source = &decoded->operands[1];
    uint64_t address;

    if (zydis_fixed_address(decoded, source, &address))
        return found(walk, (struct value){address + place.addend, 0, decoded->address});
    place.addend += source->mem.disp.value;
    return source->mem.index == ZYDIS_REGISTER_NONE && source->mem.base != ZYDIS_REGISTER_RSP &&
           follow_register(walk, place, source->mem.base);
}

/* The instruction at place.index assigns the value. Returns whether it is fully understood. */
static bool follow_assignment(struct walk *walk, struct whereabouts place,
                              const struct decoded *decoded)
{
    const ZydisDecodedOperand *operands = decoded->operands;
    ZydisMnemonic mnemonic = decoded->instruction.mnemonic;

    if (operands[0].size < 32)
        return false;
    if (decoded->instruction.meta.category == ZYDIS_CATEGORY_CMOV) {
        bool kept = follow(walk, place);

        return follow_source(walk, place, decoded) && kept;
    }
    if (mnemonic == ZYDIS_MNEMONIC_MOV)
        return follow_source(walk, place, decoded);
    if (mnemonic == ZYDIS_MNEMONIC_LEA)
        return follow_address(walk, place, decoded);
    if (adds_constant(decoded, &place.addend))
        return follow(walk, place);
    return mnemonic == ZYDIS_MNEMONIC_XOR && operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
           operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
           operands[0].reg.value == operands[1].reg.value &&
           found(walk, (struct value){place.addend, 0, decoded->address});
}

static bool survives_calls(ZydisRegister full)
{
    return full == ZYDIS_REGISTER_RBX || full == ZYDIS_REGISTER_RBP || full == ZYDIS_REGISTER_RSP ||
           (full >= ZYDIS_REGISTER_R12 && full <= ZYDIS_REGISTER_R15);
}

/* How far an instruction that writes rsp moves it. */
static bool stack_movement(const struct decoded *decoded, int64_t *movement)
{
    ZydisMnemonic mnemonic = decoded->instruction.mnemonic;

    *movement = WORD_SIZE * ((mnemonic == ZYDIS_MNEMONIC_POP) - (mnemonic == ZYDIS_MNEMONIC_PUSH));
    return *movement || adds_constant(decoded, movement);
}

static bool stores_to(const struct decoded *decoded, struct whereabouts place)
{
    const ZydisDecodedOperand *target = &decoded->operands[0];

    return decoded->instruction.operand_count && target->type == ZYDIS_OPERAND_TYPE_MEMORY &&
           target->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE && target->mem.base == place.base &&
           target->mem.disp.value == place.offset;
}

/* place is where the value is after the instruction at place.index. */
static bool step_back(struct walk *walk, struct whereabouts place)
{
    struct decoded decoded;
    int64_t movement;

    if (!zydis_decode_in(walk->module, code_instruction(walk->code, place.index), &decoded))
        return false;
    if (decoded.instruction.meta.category == ZYDIS_CATEGORY_CALL) {
        if (!survives_calls(place.base))
            return false;
    } else if (is_push(&decoded) && place.on_stack && place.base == ZYDIS_REGISTER_RSP &&
               place.offset == 0) {
        return follow_source(walk, place, &decoded);
    } else if (place.on_stack ? stores_to(&decoded, place) : zydis_writes(&decoded, place.base)) {
        return follow_assignment(walk, place, &decoded);
    } else if (zydis_writes(&decoded, place.base)) {
        if (place.base != ZYDIS_REGISTER_RSP || !stack_movement(&decoded, &movement))
            return false;
        place.offset = (int32_t)(place.offset + movement);
    }
    return follow(walk, place);
}

static bool is_ambiguous(const struct values *values)
{
    return !values->certain || values->count > 1;
}

/* With wants_one, it gives up as soon as the value is not sure to be a single constant. */
static struct values trace(struct module *module, const struct code *code,
                           struct whereabouts wanted, bool wants_one)
{
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(struct whereabouts));
    g_autoptr(GArray) before = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GHashTable) seen = g_hash_table_new(hash_packed, NULL);
    struct walk walk = {module, code, pending, seen, {.certain = true}};
    size_t steps = 0;

    follow(&walk, wanted);
    for (size_t done = 0; done < pending->len && steps < MAX_STEPS; done++) {
        struct whereabouts place = g_array_index(pending, struct whereabouts, done);

        if (wants_one && is_ambiguous(&walk.values))
            break;
        code_predecessors(code, place.index, g_array_set_size(before, 0));
        /* What nothing else leads to is a case of a switch, or padding. */
        if (!before->len && place.index)
            g_array_append_vals(before, code->table_jumps->data, code->table_jumps->len);
        walk.values.certain &= place.index > 0;
        steps += before->len;
        for (size_t i = 0; i < before->len; i++) {
            place.index = g_array_index(before, uint32_t, i);
            walk.values.certain &= step_back(&walk, place);
        }
    }
    walk.values.certain &= steps < MAX_STEPS;
    return walk.values;
}

static struct whereabouts argument_at(uint32_t index, unsigned position)
{
    static const ZydisRegister registers[] = {ZYDIS_REGISTER_RDI, ZYDIS_REGISTER_RSI,
                                              ZYDIS_REGISTER_RDX, ZYDIS_REGISTER_RCX,
                                              ZYDIS_REGISTER_R8,  ZYDIS_REGISTER_R9};

    if (position < G_N_ELEMENTS(registers))
        return (struct whereabouts){.index = index, .base = registers[position]};
    return (struct whereabouts){index, ZYDIS_REGISTER_RSP, true,
                                (int32_t)(WORD_SIZE * (position - G_N_ELEMENTS(registers))), 0};
}

struct values decode_argument(struct module *module, const struct code *code, uint32_t index,
                              unsigned position)
{
    return trace(module, code, argument_at(index, position), false);
}

uint64_t decode_constant_argument(struct module *module, const struct code *code, uint32_t index,
                                  unsigned position)
{
    struct values values = trace(module, code, argument_at(index, position), true);

    return is_ambiguous(&values) ? 0 : values.list[0].number;
}

uint64_t decode_target_slot(struct module *module, const struct code *code, uint32_t index)
{
    struct decoded decoded;

    if (!zydis_decode_in(module, code_instruction(code, index), &decoded) ||
        decoded.operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER)
        return 0;

    struct whereabouts target = {.index = index, .base = decoded.operands[0].reg.value};
    struct values values = trace(module, code, target, true);
    return is_ambiguous(&values) ? 0 : values.list[0].slot;
}
