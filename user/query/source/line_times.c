#include "query/source/line_times.h"

#include "base/intern.h"
#include "profile/place.h"
#include "query/source/skid.h"
#include "query/tally.h"

struct lines {
    struct profile *profile;
    struct intern_table *ids;
    GArray *rows; /* by id; row 0 takes what has no line */
};

static guint row_of(struct lines *lines, uint32_t file, uint32_t line)
{
    guint id = file && line ? intern(lines->ids, (uint32_t[]){file, line}) : 0;

    if (id == lines->rows->len)
        g_array_append_vals(lines->rows, &(struct line_time){.file = file, .line = line}, 1);
    return id;
}

static struct line_time *row_at(const struct lines *lines, guint id)
{
    return &g_array_index(lines->rows, struct line_time, id);
}

static guint row_of_stack(struct lines *lines, uint32_t stack)
{
    const struct frame *place = stack_leaf(lines->profile, place_user_stack(lines->profile, stack));

    return row_of(lines, place->file, place->line);
}

static guint mark_pragma(struct lines *lines, uint32_t id)
{
    const struct frame *frame = profile_frame(lines->profile, id);
    guint row = row_of(lines, frame->file, frame->pragma_line);

    if (!row_at(lines, row)->construct || frame->kind == FRAME_CONSTRUCT)
        row_at(lines, row)->construct = id;
    return row;
}

/* Work that moves to its cause takes its part of the total along. */
static void add_running(struct lines *lines, const struct context *context, enum line_figure figure,
                        uint64_t ns)
{
    const struct profile *profile = lines->profile;
    uint32_t place = profile_stack(profile, place_user_stack(profile, context->stack))->frame;
    const GArray *skids = skids_from(profile, place);
    guint own = row_of_stack(lines, context->stack);
    uint64_t left_ns = ns;

    for (guint i = 0; skids && i < skids->len; i++) {
        const struct skid *skid = &g_array_index(skids, struct skid, i);
        const struct frame *cause = profile_frame(profile, skid->to);
        guint row = row_of(lines, cause->file, cause->line);
        uint64_t moved_ns = MIN((uint64_t)(skid->part * (double)ns), left_ns);

        left_ns -= moved_ns;
        row_at(lines, row)->ns[figure] += moved_ns;
        if (figure == LINE_WORK) {
            row_at(lines, row)->ns[LINE_TOTAL] += moved_ns;
            row_at(lines, own)->ns[LINE_TOTAL] -= moved_ns;
        }
    }
    row_at(lines, own)->ns[figure] += left_ns;
}

static void add_context(struct lines *lines, const struct context *context, uint64_t ns)
{
    guint own = row_of_stack(lines, context->stack);
    guint pragma = mark_pragma(lines, context->construct ?: context->region);

    mark_pragma(lines, context->region);
    row_of_stack(lines, context->lock_site);
    if (context->measure == MEASURE_BLAME)
        add_running(lines, context, LINE_BLAME, ns);
    else if (context->state == STATE_WORK)
        add_running(lines, context, LINE_WORK, ns);
    else if (context->state == STATE_BARRIER)
        row_at(lines, pragma ?: own)->ns[LINE_WAIT] += ns;
    else if (state_is_wait(context->state) && context->state != STATE_IDLE)
        row_at(lines, own)->ns[LINE_WAIT] += ns;
}

/* A line that recurs in a stack counts once. */
static void add_callers(struct lines *lines, const struct share *share, GHashTable *last_stacks)
{
    const struct profile *profile = lines->profile;

    for (uint32_t at = share->id; (at = place_user_stack(profile, at));
         at = profile_stack(profile, at)->parent) {
        const struct frame *frame = stack_leaf(profile, at);
        guint row = row_of(lines, frame->file, frame->line);

        row_of(lines, frame->file, frame->function_line);
        mark_pragma(lines, profile_stack(profile, at)->frame);
        if (g_hash_table_lookup(last_stacks, GUINT_TO_POINTER(row)) != GUINT_TO_POINTER(share->id))
            row_at(lines, row)->ns[LINE_TOTAL] += share->amount;
        g_hash_table_insert(last_stacks, GUINT_TO_POINTER(row), GUINT_TO_POINTER(share->id));
    }
}

static void add_totals(struct lines *lines, const struct selection *selection)
{
    g_autoptr(GHashTable) last_stacks = g_hash_table_new(NULL, NULL);
    g_autoptr(Tally) by_context = tally_new();
    g_autoptr(Tally) by_stack = tally_new();

    for (guint i = 0; i < selection->totals->len; i++)
        tally_add(by_context, selection_total(selection, i)->context,
                  selection_total(selection, i)->amount);

    g_autoptr(GArray) contexts = tally_sorted(by_context);
    for (guint i = 0; i < contexts->len; i++) {
        const struct share *share = &g_array_index(contexts, struct share, i);
        const struct context *context = profile_context(lines->profile, share->id);

        if (context->measure == MEASURE_TIME || context->measure == MEASURE_BLAME)
            add_context(lines, context, share->amount);
        if (context->measure == MEASURE_TIME)
            tally_add(by_stack, context->stack, share->amount);
    }

    g_autoptr(GArray) stacks = tally_sorted(by_stack);
    for (guint i = 0; i < stacks->len; i++)
        add_callers(lines, &g_array_index(stacks, struct share, i), last_stacks);
}

static int by_place(const void *left, const void *right)
{
    const struct line_time *a = left, *b = right;

    return largest_first(b->file, a->file) ?: largest_first(b->line, a->line);
}

GArray *line_times_new(const struct selection *selection)
{
    struct lines lines = {selection->profile, intern_table_new(2 * sizeof(uint32_t)),
                          g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct line_time)), 1)};

    add_totals(&lines, selection);

    intern_table_free(lines.ids);
    g_array_sort(g_array_remove_index_fast(lines.rows, 0), by_place);
    return lines.rows;
}
