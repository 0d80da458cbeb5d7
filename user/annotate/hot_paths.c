/*
 * A block that runs on most rounds has about as many samples for each instruction as the rest of
 * its loop. So each block scores its time less a toll for its length, and the hot path is the one
 * with the best score. Without the jumps back the graph has no cycles, and one pass finds it.
 */
#include "annotate/hot_paths.h"

#include <math.h>

#include "binary/code/flow_graph.h"

/* The toll for an instruction, as a part of the mean time of the loop's sampled ones. */
#define TOLL 0.05
#define SIDE_BLOCK_SHARE 0.05

struct search {
    const struct profile *profile;
    struct code_listing *listing;
    GArray *blocks;
    uint32_t loop; /* or NO_BLOCK */
    double period_ns;
    double toll_ns;
};

static uint64_t work_of(const struct search *search, const struct block *block)
{
    uint64_t work_ns = 0;

    for (uint32_t i = 0; i < block->count; i++)
        work_ns += listing_at(search->listing, block->first + i)->work_ns;
    return work_ns;
}

static void measure(struct search *search, struct hot_path *path)
{
    uint64_t sampled_instructions = 0;

    for (guint i = 0; i < search->blocks->len; i++) {
        const struct block *block = block_at(search->blocks, i);

        if (block->loop == search->loop && work_of(search, block)) {
            path->work_ns += work_of(search, block);
            sampled_instructions += block->count;
        }
    }
    search->toll_ns = TOLL * (double)path->work_ns / (double)MAX(sampled_instructions, 1);
}

/* A single sample proves little. */
static double score(const struct search *search, const struct block *block)
{
    double evidence_ns =
        block->loop == search->loop ? (double)work_of(search, block) - search->period_ns : 0;

    return MAX(evidence_ns, 0) - search->toll_ns * block->count;
}

static bool ends_path(const struct search *search, const struct block *block)
{
    if (search->loop == NO_BLOCK)
        return block->returns || !block->successors->len;
    for (guint i = 0; i < block->successors->len; i++) {
        if (g_array_index(block->successors, uint32_t, i) == search->loop)
            return true;
    }
    return false;
}

/* Returns the path's last block, or NO_BLOCK. came_from leads back from there. */
static uint32_t find_best(const struct search *search, uint32_t *came_from)
{
    g_autofree double *best = g_new0(double, search->blocks->len);
    uint32_t start = search->loop == NO_BLOCK ? 0 : search->loop;
    uint32_t last = NO_BLOCK;

    for (uint32_t at = start; at < search->blocks->len; at++) {
        const struct block *block = block_at(search->blocks, at);

        came_from[at] = NO_BLOCK;
        best[at] = at == start ? 0 : -INFINITY;
        if (!flow_graph_is_in_loop(search->blocks, at, search->loop))
            continue;
        for (guint i = 0; i < block->predecessors->len; i++) {
            uint32_t before = g_array_index(block->predecessors, uint32_t, i);

            if (before >= start && before < at && best[before] > best[at]) {
                best[at] = best[before];
                came_from[at] = before;
            }
        }
        best[at] += score(search, block);
        if (isfinite(best[at]) && ends_path(search, block) &&
            (last == NO_BLOCK || best[at] > best[last]))
            last = at;
    }
    return last;
}

static struct path_block path_block_of(const struct search *search, const struct block *block)
{
    return (struct path_block){
        .range = {listing_at(search->listing, block->first)->code.range.start,
                  listing_at(search->listing, block->first + block->count - 1)->code.range.end},
        .first = block->first,
        .count = block->count,
        .work_ns = work_of(search, block),
    };
}

static void count_instructions(const struct search *search, struct hot_path *path)
{
    unsigned widest[ARITHMETIC_VECTOR_MOVE + 1] = {0};
    uint32_t counts[ARITHMETIC_VECTOR_MOVE + 1] = {0};

    for (guint i = 0; i < path->blocks->len; i++) {
        const struct path_block *block = path_block_at(path->blocks, i);

        for (uint32_t at = block->first; at < block->first + block->count; at++) {
            struct listed_instruction *listed = listing_at(search->listing, at);
            enum arithmetic kind = listed->disassembly.arithmetic;

            listed->on_hot_path = true;
            path->instructions++;
            path->calls += listed->code.flow == FLOW_CALL;
            counts[kind]++;
            widest[kind] = MAX(widest[kind], listed->disassembly.vector_bits);
        }
    }
    /* Scalar code spills whole registers too, so moves count only in a loop that just copies. */
    bool only_copies =
        path->is_loop && !path->calls && !counts[ARITHMETIC_SCALAR] && !counts[ARITHMETIC_VECTOR];
    enum arithmetic vector = only_copies ? ARITHMETIC_VECTOR_MOVE : ARITHMETIC_VECTOR;
    path->scalar_operations = counts[ARITHMETIC_SCALAR];
    path->vector_operations = counts[vector];
    path->vector_bits = widest[vector];
}

static void add_side_blocks(const struct search *search, const bool *taken, struct hot_path *path)
{
    for (guint i = 0; i < search->blocks->len; i++) {
        const struct block *block = block_at(search->blocks, i);
        struct path_block side = path_block_of(search, block);

        if (!taken[i] && block->loop == search->loop &&
            (double)work_of(search, block) >= SIDE_BLOCK_SHARE * (double)path->work_ns)
            g_array_append_val(path->side_blocks, side);
    }
}

static void add_path(struct search *search, GArray *paths)
{
    g_autofree uint32_t *came_from = g_new(uint32_t, search->blocks->len);
    g_autofree bool *taken = g_new0(bool, search->blocks->len);
    struct hot_path path = {
        .listing = search->listing,
        .is_loop = search->loop != NO_BLOCK,
        .range = {UINT64_MAX, 0},
    };

    measure(search, &path);
    uint32_t last = find_best(search, came_from);
    if (last == NO_BLOCK)
        return;
    path.blocks = g_array_new(false, false, sizeof(struct path_block));
    path.side_blocks = g_array_new(false, false, sizeof(struct path_block));
    for (uint32_t at = last; at != NO_BLOCK; at = came_from[at]) {
        struct path_block block = path_block_of(search, block_at(search->blocks, at));

        taken[at] = true;
        g_array_prepend_val(path.blocks, block);
        path.range.start = MIN(path.range.start, block.range.start);
        path.range.end = MAX(path.range.end, block.range.end);
        path.has_inner_loop |= block_at(search->blocks, at)->loop != search->loop;
    }
    add_side_blocks(search, taken, &path);
    count_instructions(search, &path);
    g_array_append_val(paths, path);
}

static void clear_path(void *data)
{
    struct hot_path *path = data;

    g_array_unref(path->blocks);
    g_array_unref(path->side_blocks);
    g_free(path->bottleneck);
    g_free(path->modelled_cpu);
}

GArray *hot_paths_new(void)
{
    GArray *paths = g_array_new(false, false, sizeof(struct hot_path));

    g_array_set_clear_func(paths, clear_path);
    return paths;
}

static const char *name_callee(const void *data, uint32_t index)
{
    const struct search *search = data;

    return profile_string(search->profile, listing_at(search->listing, index)->reference);
}

void hot_paths_find(const struct profile *profile, struct code_listing *listing, uint64_t least_ns,
                    GArray *paths)
{
    struct search search = {
        .profile = profile,
        .listing = listing,
        .period_ns = (double)recording_period_ns(&profile->recording),
    };
    g_autoptr(GArray) blocks = flow_graph_new(listing->instructions, name_callee, &search);
    /* By loop; the last is for the code outside loops. */
    g_autofree uint64_t *own_ns = g_new0(uint64_t, blocks->len + 1);

    search.blocks = blocks;
    for (guint i = 0; i < blocks->len; i++) {
        const struct block *block = block_at(blocks, i);

        for (uint32_t at = block->first; at < block->first + block->count; at++) {
            if (listing_at(listing, at)->place)
                own_ns[MIN(block->loop, blocks->len)] += listing_at(listing, at)->work_ns;
        }
    }
    for (uint32_t loop = 0; loop <= blocks->len; loop++) {
        search.loop = loop < blocks->len ? loop : NO_BLOCK;
        if (own_ns[loop] >= MAX(least_ns, 1))
            add_path(&search, paths);
    }
}
