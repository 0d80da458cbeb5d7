/*
 * clang says where each construct is. gcc does not: the calls that it adds take the line of
 * whatever lies before them in the file. So a construct of gcc's is placed by the lines of its own
 * statements: at the directive above them if the source is at hand, and else at the first of them.
 */
#include "binary/code/function_parts.h"
#include "binary/constructs/directives.h"
#include "binary/constructs/outline.h"
#include "binary/symbols/source_function.h"

/* What is known of a construct's lines, by label. */
struct evidence {
    bool is_exact; /* it is placed at its directive */
    uint32_t last_line;
};

struct statement {
    uint32_t label;
    uint32_t depth; /* of inlining */
    struct source_frame frame;
};

static struct source_line line_of(const struct outline *outline, uint32_t index)
{
    uint64_t address = step_at(outline, index)->code.range.start;
    struct debug_info *info = source_debug_info(outline->module, address);

    return info ? debug_info_line(info, address) : (struct source_line){0};
}

/* Code that has no line of its own repeats that of the instruction before it. */
static bool has_own_line(const struct outline *outline, uint32_t index)
{
    if (!function_starts_row(outline->module, step_at(outline, index)->code.range.start))
        return false;

    struct source_line line = line_of(outline, index);
    struct source_line before = index ? line_of(outline, index - 1) : (struct source_line){0};
    return line.line && (line.line != before.line || line.file != before.file);
}

static bool has_own_statement(const struct outline *outline, uint32_t label)
{
    for (uint32_t i = 0; i < outline->steps->len; i++) {
        const struct step *step = step_at(outline, i);
        bool does_work = step->code.flow == FLOW_CALL && (!step->mark || step->mark == MARK_NEXT);

        if (step->is_within && step->before == label && (does_work || has_own_line(outline, i)))
            return true;
    }
    return false;
}

static void relabel(struct outline *outline, uint32_t from, uint32_t to)
{
    for (guint i = 0; i < outline->steps->len; i++) {
        if (step_at(outline, i)->own == from)
            step_at(outline, i)->own = to;
    }
}

static bool may_be_copies(const struct construct *one, const struct construct *other)
{
    return one != other && !one->place.function && !other->place.function &&
           one->kind == other->kind && one->schedule == other->schedule &&
           one->chunk == other->chunk;
}

/* gcc may copy a construct's start into several paths, which share the rest of its code. */
static bool join_copies_at(struct outline *outline, const struct block *block)
{
    uint32_t first = NO_LABEL;

    for (guint i = 0; i < block->predecessors->len; i++) {
        const struct step *last = last_step(
            outline, block_at(outline->blocks, g_array_index(block->predecessors, uint32_t, i)));
        uint32_t label = last->is_within ? label_after(last) : NO_LABEL;

        if (first && label &&
            may_be_copies(construct_labelled(outline, first), construct_labelled(outline, label)) &&
            !(has_own_statement(outline, first) && has_own_statement(outline, label))) {
            relabel(outline, MAX(first, label), MIN(first, label));
            return true;
        }
        first = first ?: label;
    }
    return false;
}

static void join_copies(struct outline *outline)
{
    outline_spread(outline);
    for (guint i = 0; i < outline->blocks->len; i++) {
        while (join_copies_at(outline, block_at(outline->blocks, i)))
            outline_spread(outline);
    }
}

static void add_statements(const struct outline *outline, uint64_t address, uint32_t label,
                           GArray *statements)
{
    struct source_frame frames[MAX_INLINE_DEPTH];
    size_t count = symbols_resolve(outline->module, address, frames, MAX_INLINE_DEPTH);

    for (uint32_t depth = 0; depth < count; depth++) {
        struct statement statement = {label, depth, frames[count - 1 - depth]};

        if (statement.frame.line)
            g_array_append_val(statements, statement);
    }
}

static int in_source_order(const void *left, const void *right)
{
    const struct statement *a = left, *b = right;

    if (a->label != b->label)
        return a->label < b->label ? -1 : 1;
    if (a->depth != b->depth)
        return a->depth < b->depth ? -1 : 1;
    return (a->frame.line > b->frame.line) - (a->frame.line < b->frame.line);
}

static uint32_t label_around(const struct step *step)
{
    return step->own ?: step->is_within && !is_barrier(step) ? step->before : NO_LABEL;
}

/* Unlike the code that gcc adds around it, this is likely to have the line of a statement. */
static bool is_of_body(const struct outline *outline, const struct step *step)
{
    uint32_t label = label_around(step);

    if (!label || step->mark || step->opens)
        return false;
    return step->own || step->code.flow == FLOW_CALL ||
           (construct_labelled(outline, label)->kind == CONSTRUCT_LOOP &&
            function_starts_row(outline->module, step->code.range.start));
}

static GArray *statements_of_unplaced(const struct outline *outline)
{
    GArray *statements = g_array_new(false, false, sizeof(struct statement));
    g_autofree bool *has_any = g_new0(bool, outline->constructs->len + 1);

    for (uint32_t i = 0; i < outline->steps->len; i++) {
        const struct step *step = step_at(outline, i);
        uint32_t label = label_around(step);

        if (label && !construct_labelled(outline, label)->place.function &&
            has_own_line(outline, i)) {
            add_statements(outline, step->code.range.start, label, statements);
            has_any[label] = true;
        }
    }
    /* A loop of one statement has the line of the loads that were hoisted out of it. */
    for (uint32_t i = 0; i < outline->steps->len; i++) {
        const struct step *step = step_at(outline, i);
        uint32_t label = label_around(step);

        if (!has_any[label] && is_of_body(outline, step) &&
            !construct_labelled(outline, label)->place.function) {
            add_statements(outline, step->code.range.start, label, statements);
            has_any[label] = true;
        }
    }
    g_array_sort(statements, in_source_order);
    return statements;
}

/* Code all over a body has the region's line, and all over a function, the function's. */
static bool is_frames_own_line(const struct source_frame *frame)
{
    return frame->line <= (frame->body ? frame->body->pragma_line : frame->function_line);
}

static void place_by_statements(struct outline *outline, struct directives *directives,
                                struct evidence *evidence)
{
    g_autoptr(GArray) statements = statements_of_unplaced(outline);

    for (guint i = 0; i < statements->len; i++) {
        const struct statement *statement = &g_array_index(statements, struct statement, i);
        struct construct *construct = construct_labelled(outline, statement->label);

        if (!statement->depth)
            evidence[statement->label].last_line = statement->frame.line;
        if (evidence[statement->label].is_exact ||
            (i && !in_source_order(statement - 1, statement)))
            continue;
        evidence[statement->label].is_exact =
            directives_find(directives, statement->frame, construct);
        if (!construct->place.line && !is_frames_own_line(&statement->frame))
            construct->place = statement->frame;
    }
}

static bool is_better_placed(const struct construct *one, const struct construct *other)
{
    return one->place.line && (!other->place.line || one->place.line < other->place.line);
}

/* A piece of a loop with no directive of its own goes with the best placed of its group. */
static uint32_t leader_of_group(const struct outline *outline, const uint32_t *groups,
                                const struct evidence *evidence, uint32_t label)
{
    uint32_t line = construct_labelled(outline, label)->place.line;
    uint32_t leader = NO_LABEL;

    for (uint32_t other = 1; !evidence[label].is_exact && other <= outline->constructs->len;
         other++) {
        bool ends_above =
            other != label && evidence[other].last_line && evidence[other].last_line < line;

        if (groups[other] == groups[label] && !ends_above &&
            (!leader || evidence[other].is_exact > evidence[leader].is_exact ||
             (!evidence[leader].is_exact && is_better_placed(construct_labelled(outline, other),
                                                             construct_labelled(outline, leader)))))
            leader = other;
    }
    return leader ?: label;
}

static uint32_t first_with_place(const struct outline *outline, uint32_t label)
{
    const struct construct *construct = construct_labelled(outline, label);

    for (uint32_t other = 1; construct->place.line && other < label; other++) {
        const struct construct *earlier = construct_labelled(outline, other);

        if (earlier->kind == construct->kind && earlier->place.line == construct->place.line &&
            earlier->place.file == construct->place.file &&
            earlier->schedule == construct->schedule)
            return other;
    }
    return label;
}

static struct source_frame function_at(const struct outline *outline)
{
    struct source_frame frames[MAX_INLINE_DEPTH];
    size_t count = symbols_resolve(outline->module, step_at(outline, 0)->code.range.start, frames,
                                   MAX_INLINE_DEPTH);

    frames[count - 1].line = 0;
    return frames[count - 1];
}

/* A body that is one construct and no more was most likely a `parallel for` or the like. */
static void place_at_body(struct outline *outline, uint32_t label)
{
    const struct body *body = function_at(outline).body;
    struct construct *construct = construct_labelled(outline, label);

    for (guint i = 0; i < outline->steps->len; i++) {
        const struct step *step = step_at(outline, i);

        if (is_barrier(step) || (step->own && step->own != label))
            return;
    }
    if (body && body->kind == BODY_PARALLEL && construct->kind != CONSTRUCT_TASKLOOP) {
        construct->address = body->address;
        construct->place = function_at(outline);
        construct->place.line = body->pragma_line;
    }
}

void place_constructs(struct outline *outline, struct directives *directives)
{
    guint count = outline->constructs->len;
    g_autofree struct evidence *evidence = g_new0(struct evidence, count + 1);
    g_autofree uint32_t *groups = group_static_loops(outline);
    g_autofree uint32_t *merged = g_new0(uint32_t, count + 1);

    for (uint32_t label = 1; label <= count; label++)
        evidence[label].is_exact = construct_labelled(outline, label)->place.line;
    join_copies(outline);
    place_by_statements(outline, directives, evidence);
    for (uint32_t label = 1; label <= count; label++) {
        struct construct *construct = construct_labelled(outline, label);

        if (!construct->place.function)
            construct->place = function_at(outline);
        merged[label] =
            first_with_place(outline, leader_of_group(outline, groups, evidence, label));
    }
    for (guint i = 0; i < outline->steps->len; i++)
        step_at(outline, i)->own = merged[step_at(outline, i)->own];
    if (count && !evidence[merged[1]].is_exact)
        place_at_body(outline, merged[1]);
}

/* A thread with no iterations in several loops in a row is led through copies of their barriers. */
static uint32_t loop_of_copied_barrier(const struct outline *outline, struct directives *directives,
                                       struct source_frame place)
{
    struct construct loop = {.kind = CONSTRUCT_LOOP};

    if (!directives_find(directives, place, &loop))
        return NO_LABEL;
    for (guint i = 0; i < outline->steps->len; i++) {
        uint32_t label = step_at(outline, i)->own;

        if (label && construct_labelled(outline, label)->place.line == loop.place.line &&
            construct_labelled(outline, label)->place.file == loop.place.file)
            return label;
    }
    return NO_LABEL;
}

void place_barrier(struct outline *outline, struct directives *directives, uint32_t index)
{
    struct step *step = step_at(outline, index);
    struct construct barrier = {.kind = CONSTRUCT_BARRIER, .place = place_of_call(outline, step)};
    bool ends_nothing = step->before == NO_LABEL;
    bool is_explicit = step->mark == MARK_EXPLICIT_BARRIER;
    bool has_line = has_own_line(outline, index);

    if (!is_explicit && (has_line || ends_nothing))
        is_explicit = directives_find(directives, barrier.place, &barrier);
    if (!is_explicit && ends_nothing && (has_line || !barrier.place.line)) {
        step->own = loop_of_copied_barrier(outline, directives, barrier.place);
        is_explicit = !step->own;
    }
    if (is_explicit)
        step->own = first_with_place(outline, outline_add(outline, step, barrier));
}
