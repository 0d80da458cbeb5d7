#include "binary/unwind/frame_rules.h"

#include <dwarf.h>

/* Three instructions have their operand in these bits of the opcode. */
#define OPERAND_MASK 0x3f

static void set_rule(struct rule_cursor *cursor, uint64_t number, struct frame_rule rule)
{
    if (number < ARCH_FRAME_REGISTER_COUNT)
        cursor->rules.registers[number] = rule;
}

static void restore_rule(struct rule_cursor *cursor, uint64_t number)
{
    if (number < ARCH_FRAME_REGISTER_COUNT)
        cursor->rules.registers[number] = cursor->initial.registers[number];
}

static int64_t read_factored(const struct rule_cursor *cursor, struct dwarf_reader *reader,
                             bool is_signed)
{
    return (int64_t)(read_leb128(reader, is_signed) * cursor->frame.data_alignment);
}

static bool run_for_register(struct rule_cursor *cursor, struct dwarf_reader *reader,
                             uint8_t opcode, uint64_t number)
{
    struct frame_rule rule = {.kind = RULE_NONE};

    switch (opcode) {
    case DW_CFA_restore_extended:
        restore_rule(cursor, number);
        return true;
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        rule.kind = RULE_AT_OFFSET;
        rule.offset = read_factored(cursor, reader, opcode == DW_CFA_offset_extended_sf);
        break;
    case DW_CFA_register:
        rule.kind = RULE_IN_REGISTER;
        rule.number = read_unsigned(reader);
        break;
    case DW_CFA_expression:
    case DW_CFA_val_expression:
        rule.kind = opcode == DW_CFA_expression ? RULE_EXPRESSION : RULE_COMPUTED;
        rule.expression = read_sized_block(reader);
        break;
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        rule.kind = RULE_COMPUTED;
        read_unsigned(reader);
        break;
    case DW_CFA_undefined:
    case DW_CFA_same_value:
        break;
    default:
        return false;
    }
    set_rule(cursor, number, rule);
    return true;
}

static bool run_for_cfa(struct rule_cursor *cursor, struct dwarf_reader *reader, uint8_t opcode)
{
    struct frame_rule *cfa = &cursor->rules.cfa;

    if (opcode == DW_CFA_def_cfa_expression) {
        *cfa = (struct frame_rule){RULE_EXPRESSION, .expression = read_sized_block(reader)};
        return true;
    }
    if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_sf)
        cfa->kind = RULE_IN_REGISTER;
    if (opcode != DW_CFA_def_cfa_offset && opcode != DW_CFA_def_cfa_offset_sf)
        cfa->number = read_unsigned(reader);
    if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_offset)
        cfa->offset = (int64_t)read_unsigned(reader);
    else if (opcode != DW_CFA_def_cfa_register)
        cfa->offset = read_factored(cursor, reader, true);
    return cfa->kind == RULE_IN_REGISTER;
}

static bool remember_rules(struct rule_cursor *cursor)
{
    if (cursor->remembered_count == MAX_REMEMBERED_RULES)
        return false;
    cursor->remembered[cursor->remembered_count++] = cursor->rules;
    return true;
}

static bool recall_rules(struct rule_cursor *cursor)
{
    if (!cursor->remembered_count)
        return false;
    cursor->rules = cursor->remembered[--cursor->remembered_count];
    return true;
}

static bool run_extended(struct rule_cursor *cursor, struct dwarf_reader *reader, uint8_t opcode,
                         uint64_t *advance)
{
    switch (opcode) {
    case DW_CFA_nop:
        return true;
    case DW_CFA_GNU_args_size:
        read_unsigned(reader);
        return true;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        *advance = read_fixed(reader, 1U << (opcode - DW_CFA_advance_loc1));
        return true;
    case DW_CFA_remember_state:
        return remember_rules(cursor);
    case DW_CFA_restore_state:
        return recall_rules(cursor);
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_register:
    case DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_offset_sf:
    case DW_CFA_def_cfa_expression:
        return run_for_cfa(cursor, reader, opcode);
    default:
        return run_for_register(cursor, reader, opcode, read_unsigned(reader));
    }
}

/* Returns for how many bytes of code the rules then hold, or 0 if there are no more instructions.
 */
static uint64_t run_until_advance(struct rule_cursor *cursor, struct dwarf_reader *reader)
{
    uint64_t advance = 0;

    while (!advance && !reader->failed && reader->at < reader->end) {
        uint8_t opcode = read_fixed(reader, 1);
        uint8_t operand = opcode & OPERAND_MASK;

        if (opcode - operand == DW_CFA_advance_loc)
            advance = operand;
        else if (opcode - operand == DW_CFA_offset)
            run_for_register(cursor, reader, DW_CFA_offset_extended, operand);
        else if (opcode - operand == DW_CFA_restore)
            restore_rule(cursor, operand);
        else if (!run_extended(cursor, reader, opcode, &advance))
            reader->failed = true;
        advance *= cursor->frame.code_alignment;
    }
    return advance;
}

void rule_cursor_start(struct rule_cursor *cursor, const struct call_frame *frame)
{
    struct dwarf_reader initial = frame->initial_instructions;

    cursor->frame = *frame;
    cursor->range = (struct range){frame->range.start, frame->range.start};
    cursor->rules = cursor->initial = (struct frame_rules){0};
    cursor->remembered_count = 0;
    if (run_until_advance(cursor, &initial) || initial.failed)
        cursor->frame.instructions.failed = true;
    cursor->initial = cursor->rules;
}

bool rule_cursor_seek(struct rule_cursor *cursor, uint64_t address)
{
    struct range *range = &cursor->range;

    while (range->end <= address && range->end < cursor->frame.range.end) {
        uint64_t advance = run_until_advance(cursor, &cursor->frame.instructions);
        uint64_t left = cursor->frame.range.end - range->end;

        *range = (struct range){range->end, range->end + (advance ? MIN(advance, left) : left)};
    }
    return !cursor->frame.instructions.failed;
}
