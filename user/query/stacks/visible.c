#include "query/stacks/visible.h"

#include "profile/locks.h"
#include "profile/place.h"
#include "query/constructs.h"

#define UNKNOWN_LABEL "[unknown]"

struct visible_stacks {
    struct profile *profile;
    bool runtime_frames;
    GArray *frames_of_stack;  /* uint32_t, for every stack up to the highest asked for */
    GArray *stack_of_context; /* uint32_t; 0 until asked for */
    GHashTable *leaf_states;  /* frame -> enum state */
};

struct visible_stacks *visible_stacks_new(struct profile *profile, bool runtime_frames)
{
    struct visible_stacks *visible = g_new0(struct visible_stacks, 1);

    visible->profile = profile;
    visible->runtime_frames = runtime_frames;
    visible->frames_of_stack = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    g_array_set_size(visible->frames_of_stack, 1);
    visible->stack_of_context = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    visible->leaf_states = g_hash_table_new(NULL, NULL);
    return visible;
}

void visible_stacks_free(struct visible_stacks *visible)
{
    if (!visible)
        return;
    g_array_unref(visible->frames_of_stack);
    g_array_unref(visible->stack_of_context);
    g_hash_table_unref(visible->leaf_states);
    g_free(visible);
}

struct profile *visible_profile(const struct visible_stacks *visible)
{
    return visible->profile;
}

static uint32_t shown_node(struct profile *profile, uint32_t stack, const uint32_t *shown)
{
    const struct stack *node = profile_stack(profile, stack);
    uint32_t parent = shown[node->parent];

    if (profile_frame(profile, node->frame)->hidden)
        return parent;
    return parent == node->parent ? stack : profile_intern_stack(profile, parent, node->frame);
}

uint32_t visible_frames(struct visible_stacks *visible, uint32_t stack)
{
    GArray *known = visible->frames_of_stack;
    uint32_t first = known->len;

    if (visible->runtime_frames)
        return stack;
    if (stack >= first)
        g_array_set_size(known, stack + 1);

    /* Parents have lower ids than their children, so one pass upwards needs no recursion. */
    uint32_t *shown = (uint32_t *)known->data;
    for (uint32_t id = first; id <= stack; id++)
        shown[id] = shown_node(visible->profile, id, shown);
    return shown[stack];
}

static uint32_t state_leaf(struct visible_stacks *visible, const struct context *context)
{
    const char *lock = profile_lock_name(visible->profile, context->lock);
    g_autofree char *label = lock ? g_strdup_printf("[lock %s]", lock)
                                  : g_strdup_printf("[%s]", state_name(context->state));
    uint32_t leaf = profile_intern_marker(visible->profile, label);

    g_hash_table_insert(visible->leaf_states, GUINT_TO_POINTER(leaf),
                        GUINT_TO_POINTER(context->state));
    return leaf;
}

/* The part of the stack that ends in the function with the construct; 0 to leave the construct out.
 */
static uint32_t holder_of(const struct profile *profile, uint32_t stack,
                          const struct frame *construct)
{
    uint32_t holder = 0;

    for (; stack; stack = profile_stack(profile, stack)->parent) {
        const struct frame *frame = stack_leaf(profile, stack);

        if (frame->function == construct->function)
            holder = stack;
        if (frame->kind == FRAME_REGION)
            return construct_is_whole_region(construct, frame) ? 0 : holder ?: stack;
    }
    return 0;
}

static uint32_t with_construct(struct profile *profile, uint32_t stack, uint32_t construct)
{
    uint32_t holder = holder_of(profile, stack, profile_frame(profile, construct));
    g_autoptr(GArray) callees = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    if (!holder)
        return stack;
    for (; stack != holder; stack = profile_stack(profile, stack)->parent)
        g_array_append_val(callees, profile_stack(profile, stack)->frame);
    stack = profile_intern_stack(profile, holder, construct);
    for (guint i = callees->len; i--;)
        stack = profile_intern_stack(profile, stack, g_array_index(callees, uint32_t, i));
    return stack;
}

static uint32_t build_stack(struct visible_stacks *visible, const struct context *context)
{
    struct profile *profile = visible->profile;
    uint32_t stack = visible_frames(visible, context->stack);

    if (state_is_wait(context->state) &&
        profile_frame(profile, context->construct)->kind == FRAME_CONSTRUCT)
        stack = with_construct(profile, stack, context->construct);
    if (context->measure == MEASURE_TIME && context->state != STATE_WORK)
        return profile_intern_stack(profile, stack, state_leaf(visible, context));
    if (stack)
        return stack;
    return profile_intern_stack(profile, 0, profile_intern_marker(profile, UNKNOWN_LABEL));
}

uint32_t visible_stack(struct visible_stacks *visible, uint32_t context)
{
    if (visible->stack_of_context->len <= context)
        g_array_set_size(visible->stack_of_context, context + 1);

    uint32_t *stack = &g_array_index(visible->stack_of_context, uint32_t, context);
    if (!*stack)
        *stack = build_stack(visible, profile_context(visible->profile, context));
    return *stack;
}

enum state visible_leaf_state(const struct visible_stacks *visible, uint32_t frame)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(visible->leaf_states, GUINT_TO_POINTER(frame)));
}

const char *frame_label(struct profile *profile, uint32_t frame_id)
{
    const struct frame *frame = profile_frame(profile, frame_id);
    const char *function =
        frame->function ? profile_string(profile, frame->function) : UNKNOWN_LABEL;

    if (frame->kind == FRAME_MARKER || (frame->kind == FRAME_FUNCTION && !frame->is_python))
        return function;

    g_autofree char *place = frame->kind == FRAME_FUNCTION
                                 ? g_path_get_basename(profile_string(profile, frame->file) ?: "?")
                                 : place_location(profile, profile_region_of(profile, frame_id));
    const char *kind = frame->kind == FRAME_FUNCTION ? "python"
                       : frame->kind == FRAME_REGION ? "parallel"
                       : frame->kind == FRAME_TASK   ? "task"
                                                     : construct_kind_name(frame);
    g_autofree char *label = g_strdup_printf("%s [%s %s]", function, kind, place);
    return profile_string(profile, profile_intern_string(profile, label));
}

GArray *stack_frames(const struct profile *profile, uint32_t stack)
{
    GArray *frames = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    for (; stack; stack = profile_stack(profile, stack)->parent)
        g_array_append_val(frames, profile_stack(profile, stack)->frame);
    return frames;
}
