/* A function's basic blocks and loops, whatever order the compiler laid them out in. */
#pragma once

#include "annotate/code_listing.h"

#define NO_BLOCK UINT32_MAX

struct block {
    uint32_t first; /* instructions of the listing */
    uint32_t count;
    uint64_t work_ns;
    GArray *successors; /* uint32_t; one that is not later than the block closes a loop */
    GArray *predecessors;
    uint32_t loop;       /* the first block of the innermost loop that it is in, or NO_BLOCK */
    uint32_t outer_loop; /* for a loop's first block: that of the loop around it, or NO_BLOCK */
    bool returns;        /* or ends in a tail call */
};

/*
 * A new array of struct block, in reverse postorder from the entry. Code that the entry does not
 * lead to, such as an exception's clean-up, is left out.
 */
GArray *flow_graph_new(const struct profile *profile, const struct code_listing *listing);

static inline struct block *block_at(GArray *blocks, guint index)
{
    return &g_array_index(blocks, struct block, index);
}

/* Whether a block is in a loop, directly or in one nested in it. All are in NO_BLOCK. */
bool flow_graph_is_in_loop(GArray *blocks, uint32_t block, uint32_t loop);
