/* The way through a loop, or through a function outside its loops, that the samples trace. */
#pragma once

#include "query/source/code_listing.h"

struct path_block {
    struct range range;
    uint32_t first; /* instructions of the listing */
    uint32_t count;
    uint64_t work_ns;
};

struct hot_path {
    const struct code_listing *listing;
    bool is_loop;
    struct range range;  /* from the lowest of its blocks to the highest */
    uint64_t work_ns;    /* of the whole loop, but not of the loops inside it */
    GArray *blocks;      /* struct path_block, in the order in which they run */
    GArray *side_blocks; /* hot too, but on another branch */
    uint32_t instructions;
    uint32_t calls;
    bool has_inner_loop; /* of which the path takes at most one round */

    uint32_t scalar_operations; /* floating point */
    uint32_t vector_operations;
    unsigned vector_bits; /* 0 if it is scalar */

    /* For a pipeline model to fill in; the strings are freed with the path. */
    double cycles; /* for one pass; 0 if unknown */
    char *bottleneck;
    char *modelled_cpu;
};

/* An empty array of struct hot_path, which frees their parts. */
GArray *hot_paths_new(void);

/*
 * Appends the paths on which the instructions that have a `place` take at least least_ns, and sets
 * on_hot_path along them.
 */
void hot_paths_find(const struct profile *profile, struct code_listing *listing, uint64_t least_ns,
                    GArray *paths);

static inline struct hot_path *hot_path_at(GArray *paths, guint index)
{
    return &g_array_index(paths, struct hot_path, index);
}

static inline const struct path_block *path_block_at(GArray *blocks, guint index)
{
    return &g_array_index(blocks, struct path_block, index);
}
