#include "binary/constructs/outline.h"

#include "binary/code/callee.h"
#include "binary/code/function_parts.h"

static void add_part(struct outline *outline, const struct code *code)
{
    for (uint32_t i = 0; code && i < code->instructions->len; i++) {
        struct step step = {.code = *code_instruction(code, i), .block = NO_BLOCK};

        if (leaves_function(code, i))
            step.callee = callee_of(outline->module, code, i).name;
        g_array_append_val(outline->steps, step);
    }
}

static const char *name_callee(const void *outline, uint32_t index)
{
    return step_at(outline, index)->callee;
}

struct outline *outline_new(struct module *module, uint64_t entry)
{
    const struct code *code = code_of_function(module, entry);
    struct range cold;

    if (!code || !code->instructions->len)
        return NULL;

    struct outline *outline = g_new(struct outline, 1);
    outline->module = module;
    outline->steps = g_array_sized_new(false, false, sizeof(struct step), code->instructions->len);
    outline->constructs = g_array_new(false, false, sizeof(struct construct));
    add_part(outline, code);
    if (function_cold_part(module, entry, &cold))
        add_part(outline, code_of_function(module, cold.start));
    outline->blocks = flow_graph_new(outline->steps, name_callee, outline);
    for (uint32_t number = 0; number < outline->blocks->len; number++) {
        const struct block *block = block_at(outline->blocks, number);

        for (uint32_t i = 0; i < block->count; i++)
            step_at(outline, block->first + i)->block = number;
    }
    return outline;
}

void outline_free(struct outline *outline)
{
    g_array_unref(outline->steps);
    g_array_unref(outline->blocks);
    g_array_unref(outline->constructs);
    g_free(outline);
}

uint32_t outline_add(struct outline *outline, const struct step *step, struct construct construct)
{
    construct.address = step->code.range.start;
    return g_array_append_val(outline->constructs, construct)->len;
}

/* A path with no construct has usually skipped a loop that had no iterations for the thread. */
static uint32_t either(uint32_t one, uint32_t other)
{
    return one && other && one != other ? SEVERAL_LABELS : one | other;
}

struct passed {
    uint32_t label;
    bool has_ended;
};

static struct passed pass_step(struct passed passed, const struct step *step)
{
    bool has_ended = moves_on(step) ? !is_barrier(step) && !step->opens
                                    : passed.has_ended || (passed.label && step->mark == MARK_END);

    return (struct passed){label_after(step), has_ended};
}

static bool spread_forwards(struct outline *outline, struct passed *at_ends)
{
    bool has_changed = false;

    for (uint32_t number = 0; number < outline->blocks->len; number++) {
        const struct block *block = block_at(outline->blocks, number);
        struct passed passed = {0};

        for (guint i = 0; i < block->predecessors->len; i++) {
            struct passed other = at_ends[g_array_index(block->predecessors, uint32_t, i)];

            passed.label = either(passed.label, other.label);
            passed.has_ended |= other.has_ended;
        }
        for (uint32_t i = 0; i < block->count; i++) {
            struct step *step = step_at(outline, block->first + i);

            step->before = passed.label;
            step->is_within = is_one_label(passed.label) && !passed.has_ended;
            passed = pass_step(passed, step);
        }
        has_changed |=
            passed.label != at_ends[number].label || passed.has_ended != at_ends[number].has_ended;
        at_ends[number] = passed;
    }
    return has_changed;
}

/* By label: the construct that runs just before it with no barrier between, as after nowait. */
static uint32_t *find_forerunners(const struct outline *outline)
{
    uint32_t *forerunners = g_new0(uint32_t, outline->constructs->len + 1);
    g_autofree bool *is_seen = g_new0(bool, outline->constructs->len + 1);

    for (uint32_t number = 0; number < outline->blocks->len; number++) {
        const struct block *block = block_at(outline->blocks, number);

        for (uint32_t i = 0; i < block->count; i++) {
            const struct step *step = step_at(outline, block->first + i);
            uint32_t before = step->before;

            if (!step->own || is_seen[step->own])
                continue;
            /* At a loop's first step, `before` has the loop itself too. */
            for (guint way = 0; i == 0 && way < block->predecessors->len; way++) {
                uint32_t earlier = g_array_index(block->predecessors, uint32_t, way);

                if (earlier < number && !is_one_label(before))
                    before = label_after(last_step(outline, block_at(outline->blocks, earlier)));
            }
            forerunners[step->own] = is_one_label(before) && is_seen[before] ? before : NO_LABEL;
            is_seen[step->own] = true;
        }
    }
    return forerunners;
}

/* Code that leads to a loop, and past it to the next one, is the start of the first. */
static uint32_t first_of(const uint32_t *forerunners, uint32_t one, uint32_t other)
{
    if (is_one_label(one) && is_one_label(other)) {
        if (forerunners[other] == one)
            return one;
        if (forerunners[one] == other)
            return other;
    }
    return either(one, other);
}

static bool spread_backwards(struct outline *outline, const uint32_t *forerunners,
                             uint32_t *at_starts)
{
    bool has_changed = false;

    for (uint32_t number = outline->blocks->len; number--;) {
        const struct block *block = block_at(outline->blocks, number);
        uint32_t label = NO_LABEL;

        for (guint i = 0; i < block->successors->len; i++)
            label = first_of(forerunners, label,
                             at_starts[g_array_index(block->successors, uint32_t, i)]);
        for (uint32_t i = block->count; i--;) {
            struct step *step = step_at(outline, block->first + i);

            if (moves_on(step))
                label = step->own;
            step->next = label;
        }
        label = first_of(forerunners, label, at_starts[number]);
        has_changed |= label != at_starts[number];
        at_starts[number] = label;
    }
    return has_changed;
}

void outline_spread(struct outline *outline)
{
    g_autofree struct passed *at_ends = g_new0(struct passed, outline->blocks->len);
    g_autofree uint32_t *at_starts = g_new0(uint32_t, outline->blocks->len);

    while (spread_forwards(outline, at_ends))
        continue;

    g_autofree uint32_t *forerunners = find_forerunners(outline);
    while (spread_backwards(outline, forerunners, at_starts))
        continue;
}
