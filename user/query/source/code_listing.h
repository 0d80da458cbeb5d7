/* One compiled function of a profile, decoded, with its samples and its source. */
#pragma once

#include "binary/code/code.h"
#include "binary/code/disassembly.h"
#include "profile/profile.h"

struct listed_instruction {
    struct instruction code;
    struct disassembly disassembly;
    uint32_t reference; /* a string: the function or variable that it names, or 0 */
    uint32_t stack;     /* the compiled function, and the calls inlined here */
    uint64_t work_ns;
    bool is_cold;       /* in the part that the compiler set aside */
    bool follows_cause; /* its samples are the time of the instruction before it */

    /* For the annotation to fill in. */
    uint32_t place;     /* the annotated function's frame in the stack; 0 if this is not its code */
    uint32_t inlined;   /* the innermost frame, if that is a call inlined into it */
    uint64_t caused_ns; /* the work_ns that this instruction is the cause of */
    bool on_hot_path;
};

struct code_listing {
    uint32_t module;
    GArray *instructions; /* struct listed_instruction: from the entry on, then the cold part */
};

struct code_listing *code_listing_new(const struct profile *profile, uint32_t entry_part);
void code_listing_free(struct code_listing *listing);

static inline struct listed_instruction *listing_at(const struct code_listing *listing, guint index)
{
    return &g_array_index(listing->instructions, struct listed_instruction, index);
}
