/* Runs a function's call frame instructions, to tell where its caller's registers are. */
#pragma once

#include "arch_binary.h"
#include "binary/unwind/call_frames.h"

#define MAX_REMEMBERED_RULES 8

enum rule_kind {
    RULE_NONE, /* not mentioned, the same as before, or undefined */
    RULE_AT_OFFSET,
    RULE_IN_REGISTER,
    RULE_EXPRESSION,
    RULE_COMPUTED, /* a value, and not a place */
};

/* The CFA is RULE_IN_REGISTER, plus its offset, or RULE_EXPRESSION. */
struct frame_rule {
    enum rule_kind kind;
    uint64_t number; /* of a register */
    int64_t offset;
    struct dwarf_reader expression;
};

struct frame_rules {
    struct frame_rule cfa;
    struct frame_rule registers[ARCH_FRAME_REGISTER_COUNT]; /* rules for others are passed over */
};

struct rule_cursor {
    struct range range; /* in which `rules` hold */
    struct frame_rules rules;
    struct call_frame frame; /* with the instructions that are still to run */
    struct frame_rules initial;
    struct frame_rules remembered[MAX_REMEMBERED_RULES];
    size_t remembered_count;
};

void rule_cursor_start(struct rule_cursor *cursor, const struct call_frame *frame);

/* Moves forward to an address in the function. False if the instructions make no sense. */
bool rule_cursor_seek(struct rule_cursor *cursor, uint64_t address);
