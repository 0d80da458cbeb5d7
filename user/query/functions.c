#include "query/functions.h"

#include "profile/place.h"
#include "query/names/spelling.h"

/* Rows of functions, found from any of their frames. */
struct function_rows {
    struct profile *profile;
    GArray *rows;  /* struct function_summary */
    GArray *index; /* by frame: its row, plus one */
};

static guint *index_entry(const struct function_rows *functions, uint32_t frame)
{
    if (frame >= functions->index->len)
        g_array_set_size(functions->index, frame + 1);
    return &g_array_index(functions->index, guint, frame);
}

static guint row_of(struct function_rows *functions, uint32_t frame)
{
    guint row = *index_entry(functions, frame);

    if (row)
        return row - 1;
    uint32_t function = profile_function_of(functions->profile, frame);
    row = *index_entry(functions, function);
    if (!row) {
        g_array_append_vals(functions->rows, &(struct function_summary){.function = function}, 1);
        row = *index_entry(functions, function) = functions->rows->len;
    }
    *index_entry(functions, frame) = row;
    return row - 1;
}

static struct function_summary *leaf_row(struct function_rows *functions, uint32_t stack)
{
    guint row = row_of(functions, profile_stack(functions->profile, stack)->frame);

    return &g_array_index(functions->rows, struct function_summary, row);
}

static void add_totals(struct function_rows *functions, const struct tally *stacks)
{
    g_autoptr(GArray) shares = tally_sorted(stacks);
    g_autoptr(GArray) last_stack = g_array_new(FALSE, TRUE, sizeof(uint32_t));

    for (guint i = 0; i < shares->len; i++) {
        const struct share *share = &g_array_index(shares, struct share, i);

        for (uint32_t at = share->id; at;) {
            const struct stack *node = profile_stack(functions->profile, at);
            guint row = row_of(functions, node->frame);

            at = node->parent;
            if (row >= last_stack->len)
                g_array_set_size(last_stack, row + 1);
            if (g_array_index(last_stack, uint32_t, row) == share->id)
                continue;
            g_array_index(last_stack, uint32_t, row) = share->id;
            g_array_index(functions->rows, struct function_summary, row).total_ns += share->amount;
        }
    }
}

static int by_self_time(const void *left_row, const void *right_row)
{
    const struct function_summary *left = left_row, *right = right_row;
    int order = largest_first(left->self_ns, right->self_ns);

    return order ? order : largest_first(left->total_ns, right->total_ns);
}

/* Without the state's leaf, and never empty, so that self times and blame keep their sums. */
static uint32_t shown_stack(struct visible_stacks *visible, const struct context *context)
{
    struct profile *profile = visible_profile(visible);
    uint32_t stack = visible_frames(visible, context->stack);

    return stack ? stack
                 : profile_intern_stack(profile, 0, profile_intern_marker(profile, "[unknown]"));
}

GArray *functions_summarize(const struct selection *selection, struct visible_stacks *visible)
{
    g_autoptr(GArray) index = g_array_new(FALSE, TRUE, sizeof(guint));
    g_autoptr(Tally) stacks = tally_new();
    struct function_rows functions = {
        selection->profile, g_array_new(FALSE, FALSE, sizeof(struct function_summary)), index};

    for (guint i = 0; i < selection->totals->len; i++) {
        const struct total *total = selection_total(selection, i);
        const struct context *context = profile_context(selection->profile, total->context);

        if (context->measure == MEASURE_BLAME)
            leaf_row(&functions, shown_stack(visible, context))->blame_ns += total->amount;
        if (context->measure != MEASURE_TIME)
            continue;
        tally_add(stacks, visible_frames(visible, context->stack), total->amount);
        if (context->state == STATE_WORK)
            leaf_row(&functions, shown_stack(visible, context))->self_ns += total->amount;
    }
    add_totals(&functions, stacks);
    g_array_sort(functions.rows, by_self_time);
    return functions.rows;
}

/* A set of every frame of the functions that `wanted` names in these stacks. */
static GHashTable *frames_of_functions(struct profile *profile, const GArray *stacks,
                                       const char *wanted)
{
    g_autoptr(GHashTable) functions = g_hash_table_new(NULL, NULL);
    GHashTable *frames = g_hash_table_new(NULL, NULL);

    for (guint i = 0; i < stacks->len; i++) {
        for (uint32_t at = g_array_index(stacks, struct share, i).id; at;
             at = profile_stack(profile, at)->parent)
            g_hash_table_add(frames, GUINT_TO_POINTER(profile_stack(profile, at)->frame));
    }

    g_autoptr(GHashTable) named = spelling_find(profile, wanted, frame_is_among, frames);
    for (uint32_t frame = 1; frame < profile_frame_count(profile); frame++) {
        if (frames_have(named, frame))
            g_hash_table_add(functions, GUINT_TO_POINTER(profile_frame(profile, frame)->function));
    }
    for (uint32_t frame = 1; frame < profile_frame_count(profile); frame++) {
        if (!g_hash_table_contains(functions,
                                   GUINT_TO_POINTER(profile_frame(profile, frame)->function)))
            g_hash_table_remove(frames, GUINT_TO_POINTER(frame));
    }
    return frames;
}

/*
 * A recursive function's caller is that of its outermost call, and its callee that of its
 * innermost, so that each list adds up to the total.
 */
static void add_neighbours(struct profile *profile, const struct share *share, GHashTable *frames,
                           struct tally *callers, struct tally *callees)
{
    uint32_t outermost = 0;
    uint32_t callee = 0;

    for (uint32_t at = share->id; at; at = profile_stack(profile, at)->parent) {
        if (frames_have(frames, profile_stack(profile, at)->frame))
            outermost = at;
        else if (!outermost)
            callee = profile_stack(profile, at)->frame;
    }
    if (!outermost)
        return;
    uint32_t caller = profile_stack(profile, profile_stack(profile, outermost)->parent)->frame;
    tally_add(callers, caller ? caller : profile_intern_marker(profile, "[root]"), share->amount);
    if (callee)
        tally_add(callees, profile_function_of(profile, callee), share->amount);
}

bool functions_neighbours(const struct selection *selection, struct visible_stacks *visible,
                          const char *name, struct function_neighbours *neighbours, GError **error)
{
    g_autoptr(Tally) stacks = tally_new();
    g_autoptr(Tally) callers = tally_new();
    g_autoptr(Tally) callees = tally_new();

    for (guint i = 0; i < selection->totals->len; i++) {
        const struct total *total = selection_total(selection, i);

        if (profile_context(selection->profile, total->context)->measure == MEASURE_TIME)
            tally_add(stacks, visible_stack(visible, total->context), total->amount);
    }
    g_autoptr(GArray) shares = tally_sorted(stacks);
    g_autoptr(GHashTable) frames = frames_of_functions(selection->profile, shares, name);
    for (guint i = 0; i < shares->len; i++)
        add_neighbours(selection->profile, &g_array_index(shares, struct share, i), frames, callers,
                       callees);
    if (!tally_total(callers))
        return spelling_refuse(selection->profile, name, error);
    *neighbours = (struct function_neighbours){
        .name = spelling_title(selection->profile, frames, false),
        .total_ns = tally_total(callers),
        .self_ns = tally_total(callers) - tally_total(callees),
        .callers = tally_sorted(callers),
        .callees = tally_sorted(callees),
    };
    return true;
}

void function_neighbours_clear(struct function_neighbours *neighbours)
{
    g_clear_pointer(&neighbours->name, g_free);
    g_clear_pointer(&neighbours->callers, g_array_unref);
    g_clear_pointer(&neighbours->callees, g_array_unref);
}

GArray *functions_event_places(const struct selection *selection)
{
    g_autoptr(Tally) places = tally_new();

    for (guint i = 0; i < selection->totals->len; i++) {
        const struct total *total = selection_total(selection, i);
        const struct context *context = profile_context(selection->profile, total->context);

        if (context->measure == MEASURE_EVENT)
            tally_add(places, place_of_stack(selection->profile, context->stack), total->amount);
    }
    return tally_sorted(places);
}
