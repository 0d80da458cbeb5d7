/* A function's basic blocks and loops, whatever order the compiler laid them out in. */
#pragma once

#include "binary/code/decode.h"

#define NO_BLOCK UINT32_MAX

struct block {
    uint32_t first; /* instructions */
    uint32_t count;
    GArray *successors; /* uint32_t; one that is not later than the block closes a loop */
    GArray *predecessors;
    uint32_t loop;       /* the first block of the innermost loop that it is in, or NO_BLOCK */
    uint32_t outer_loop; /* for a loop's first block: that of the loop around it, or NO_BLOCK */
    bool returns;        /* or ends in a direct tail call */
};

/* The name of the function that the instruction at index calls, or NULL. */
typedef const char *callee_namer(const void *data, uint32_t index);

/*
 * A new array of struct block, in reverse postorder from the entry. Code that the entry does not
 * lead to, such as an exception's clean-up, is left out. The records start with a struct
 * instruction, and the first is the entry.
 */
GArray *flow_graph_new(GArray *records, callee_namer *name_callee, const void *data);

static inline struct block *block_at(GArray *blocks, guint index)
{
    return &g_array_index(blocks, struct block, index);
}

/* Whether a block is in a loop, directly or in one nested in it. All are in NO_BLOCK. */
bool flow_graph_is_in_loop(GArray *blocks, uint32_t block, uint32_t loop);
