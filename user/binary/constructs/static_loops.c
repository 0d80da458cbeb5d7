/*
 * gcc's static loops call nothing. They are the outermost loops whose end depends on both the
 * thread's number and the team's size, and that hold no other construct.
 */
#include <string.h>

#include "binary/constructs/outline.h"

#define NO_GROUP UINT32_MAX

static const struct construct static_loop = {.kind = CONSTRUCT_LOOP, .schedule = SCHEDULE_STATIC};

struct loop {
    bool ends_with_share;
    bool holds_construct;
    uint32_t label;
};

static bool has_mark(const struct outline *outline, enum mark mark)
{
    for (guint i = 0; i < outline->steps->len; i++) {
        if (step_at(outline, i)->mark == mark)
            return true;
    }
    return false;
}

static bool tests_share(const struct step *step)
{
    return step->tested & FROM_SHARE ||
           (step->tested & FROM_THREAD_NUMBER && step->tested & FROM_TEAM_SIZE);
}

static bool bounds_a_construct(const struct step *step)
{
    return is_barrier(step) || step->shares_out || step->mark == MARK_START ||
           step->mark == MARK_NEXT;
}

static void describe_loops_around(const struct outline *outline, const struct block *block,
                                  struct loop *loops)
{
    GArray *blocks = outline->blocks;
    bool has_bound = false;

    for (uint32_t i = 0; i < block->count; i++)
        has_bound |= bounds_a_construct(step_at(outline, block->first + i));
    for (uint32_t loop = block->loop; loop != NO_BLOCK; loop = block_at(blocks, loop)->outer_loop) {
        loops[loop].holds_construct |= has_bound;
        for (guint i = 0; tests_share(last_step(outline, block)) && i < block->successors->len; i++)
            loops[loop].ends_with_share |=
                !flow_graph_is_in_loop(blocks, g_array_index(block->successors, uint32_t, i), loop);
    }
}

static void add_loops(struct outline *outline)
{
    GArray *blocks = outline->blocks;
    g_autofree struct loop *loops = g_new0(struct loop, blocks->len);

    for (guint i = 0; i < blocks->len; i++)
        describe_loops_around(outline, block_at(blocks, i), loops);

    /* A loop's first block comes before its others, and before those of the loops in it. */
    for (uint32_t number = 0; number < blocks->len; number++) {
        const struct block *block = block_at(blocks, number);
        struct loop *loop = &loops[number];

        if (block->loop == number && block->outer_loop != NO_BLOCK)
            loop->label = loops[block->outer_loop].label;
        if (!loop->label && loop->ends_with_share && !loop->holds_construct)
            loop->label = outline_add(outline, step_at(outline, block->first), static_loop);
        for (uint32_t i = 0; block->loop != NO_BLOCK && i < block->count; i++) {
            struct step *step = step_at(outline, block->first + i);

            step->own = step->own ?: loops[block->loop].label;
        }
    }
}

/* Of a loop that became a memset, or was unrolled whole, only the test before it is left. */
static void add_vanished_loops(struct outline *outline)
{
    outline_spread(outline);
    for (guint i = 0; i < outline->blocks->len; i++) {
        struct step *test = last_step(outline, block_at(outline->blocks, i));

        if (test->tested & FROM_START && !test->own && !test->next) {
            test->own = outline_add(outline, test, static_loop);
            test->opens = true;
        }
    }
}

void find_static_loops(struct outline *outline)
{
    if (!has_mark(outline, MARK_THREAD_NUMBER) || !has_mark(outline, MARK_TEAM_SIZE))
        return;
    trace_thread_values(outline);
    add_loops(outline);
    add_vanished_loops(outline);
}

/* The vectorized version of a loop, its scalar version and its remainder all follow one test. */
static bool spread_groups(const struct outline *outline, uint32_t *at_ends, uint32_t *groups)
{
    bool has_changed = false;

    for (uint32_t number = 0; number < outline->blocks->len; number++) {
        const struct block *block = block_at(outline->blocks, number);
        uint32_t group = NO_GROUP;

        for (guint i = 0; i < block->predecessors->len; i++)
            group = MIN(group, at_ends[g_array_index(block->predecessors, uint32_t, i)]);
        for (uint32_t i = 0; i < block->count; i++) {
            const struct step *step = step_at(outline, block->first + i);

            if (bounds_a_construct(step))
                group = NO_GROUP;
            else if (step->tested)
                groups[step->own] = group = MIN(group, number);
        }
        has_changed |= group != at_ends[number];
        at_ends[number] = group;
    }
    return has_changed;
}

uint32_t *group_static_loops(const struct outline *outline)
{
    size_t size = outline->blocks->len * sizeof(uint32_t);
    g_autofree uint32_t *at_ends = memset(g_malloc(size), 0xff, size);
    uint32_t *groups = g_new(uint32_t, outline->constructs->len + 1);

    /* A construct that a call starts is in a group of its own. */
    for (uint32_t label = 0; label <= outline->constructs->len; label++)
        groups[label] = outline->blocks->len + label;
    while (spread_groups(outline, at_ends, groups))
        continue;
    return groups;
}
