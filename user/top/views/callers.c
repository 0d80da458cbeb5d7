#include "top/views/callers.h"

#include "profile/place.h"

#define NO_MATCH UINT32_MAX

/* What is left of a stack above its innermost frame of that function or region. */
static uint32_t stack_above(struct profile *profile, uint32_t stack, uint32_t key,
                            uint32_t (*key_of)(struct profile *, uint32_t))
{
    for (; stack; stack = profile_stack(profile, stack)->parent) {
        if (key_of(profile, profile_stack(profile, stack)->frame) == key)
            return profile_stack(profile, stack)->parent;
    }
    return NO_MATCH;
}

static uint32_t users_part(const struct profile *profile, uint32_t stack)
{
    uint32_t part = place_user_stack(profile, stack);

    return part ? part : stack;
}

/* The stack that ends in the first frame to list, if the total belongs to the row. */
static uint32_t first_stack(const struct window *window, enum tab tab, uint32_t key,
                            const struct total *total)
{
    struct profile *profile = window->profile;
    const struct context *context = profile_context(profile, total->context);
    bool is_blame = tab == TAB_BLAME || tab == TAB_LOCKS;

    if (context->measure != (is_blame ? MEASURE_BLAME : MEASURE_TIME))
        return NO_MATCH;

    uint32_t stack = visible_frames(window->visible, context->stack);
    switch (tab) {
    case TAB_REGIONS:
        return context->region == key ? stack_above(profile, stack, key, profile_region_of)
                                      : NO_MATCH;
    case TAB_CONSTRUCTS:
        return context->construct == key ? users_part(profile, stack) : NO_MATCH;
    case TAB_BLAME:
        if (profile_function_of(profile, place_culprit(profile, context->stack)) != key)
            return NO_MATCH;
        return stack_above(profile, stack, key, profile_function_of);
    case TAB_LOCKS:
        return context->state == STATE_LOCK && context->lock == key ? users_part(profile, stack)
                                                                    : NO_MATCH;
    case TAB_THREADS:
        return total->thread == key ? users_part(profile, stack) : NO_MATCH;
    default:
        return stack_above(profile, stack, key, profile_function_of);
    }
}

static uint32_t follow_path(const struct profile *profile, uint32_t stack, const GArray *path)
{
    for (guint i = 1; i < path->len && stack != NO_MATCH; i++) {
        const struct stack *node = profile_stack(profile, stack);

        stack = node->frame == g_array_index(path, uint32_t, i) ? node->parent : NO_MATCH;
    }
    return stack;
}

struct listing *callers_listing(const struct window *window, enum tab tab, const GArray *path)
{
    static const struct listing_column columns[] = {
        {"time", CELL_DURATION},
        {"share", CELL_SHARE},
        {"function", CELL_NAME},
        {"where", CELL_TEXT},
        {0},
    };
    struct listing *listing = listing_new(columns);
    const struct profile *profile = window->profile;
    g_autoptr(Tally) callers = tally_new();

    for (guint i = 0; i < window->selection->totals->len; i++) {
        const struct total *total = selection_total(window->selection, i);
        uint32_t stack = first_stack(window, tab, g_array_index(path, uint32_t, 0), total);

        stack = follow_path(profile, stack, path);
        if (stack != NO_MATCH)
            tally_add(callers, profile_stack(profile, stack)->frame, total->amount);
    }

    g_autoptr(GArray) shares = tally_sorted(callers);
    for (guint i = 0; i < shares->len; i++) {
        const struct share *caller = &g_array_index(shares, struct share, i);
        g_autofree char *location = place_location(profile, caller->id);

        listing_row(listing, caller->id);
        listing_number(listing, (double)caller->amount);
        listing_number(listing, (double)caller->amount / (double)tally_total(callers));
        listing_text(listing, caller->id ? frame_label(window->profile, caller->id) : "[root]");
        listing_text(listing, location);
    }
    return listing;
}

char *callers_title(const struct window *window, enum tab tab, const GArray *path)
{
    g_autofree char *row = tab_row_name(window, tab, g_array_index(path, uint32_t, 0));
    GString *title = g_string_new(NULL);

    g_string_printf(title, "%s of %s",
                    tab == TAB_LOCKS                              ? "Holders"
                    : tab == TAB_THREADS || tab == TAB_CONSTRUCTS ? "Places"
                                                                  : "Callers",
                    row);
    for (guint i = 1; i < path->len; i++)
        g_string_append_printf(title, " < %s",
                               place_function(window->profile, g_array_index(path, uint32_t, i)));
    return g_string_free(title, FALSE);
}
