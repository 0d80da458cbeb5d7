#include "top/window.h"

#include "profile/timeline.h"
#include "profile/totals.h"
#include "store/merge/excerpt.h"

struct window_mover {
    struct profile *profile;
    uint64_t length_ns;
    bool runtime_frames;
    GArray *ends; /* struct recording, oldest first */
    struct window *window;
};

static struct window *window_new(struct window parts, GError **error)
{
    struct window *window = g_memdup2(&parts, sizeof(parts));
    struct filter range = {.from_ns = parts.from.wall_ns, .to_ns = parts.to.wall_ns};

    window->selection = selection_new(window->profile, &range, error);
    if (!window->selection) {
        window_free(window);
        return NULL;
    }
    window->summary = summary_new(window->selection);
    window->visible = visible_stacks_new(window->profile, window->runtime_frames);
    window->findings = findings_new(window->summary, 0);
    return window;
}

void window_free(struct window *window)
{
    if (!window)
        return;
    g_clear_pointer(&window->findings, findings_free);
    g_clear_pointer(&window->visible, visible_stacks_free);
    g_clear_pointer(&window->summary, summary_free);
    selection_free(window->selection);
    if (window->owns_profile)
        profile_free(window->profile);
    g_free(window);
}

struct window *window_freeze(const struct window *window, GError **error)
{
    struct profile *excerpt = profile_excerpt(window->profile, &window->from, &window->to, error);

    if (!excerpt)
        return NULL;

    struct window frozen = {
        .profile = excerpt,
        .owns_profile = true,
        .runtime_frames = window->runtime_frames,
        .to = excerpt->recording,
    };
    return window_new(frozen, error);
}

struct window_mover *window_mover_new(struct profile *profile, uint64_t length_ns,
                                      bool runtime_frames)
{
    struct window_mover *mover = g_new(struct window_mover, 1);

    *mover = (struct window_mover){
        .profile = profile,
        .length_ns = length_ns,
        .runtime_frames = runtime_frames,
        .ends = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct recording)), 1),
    };
    return mover;
}

void window_mover_free(struct window_mover *mover)
{
    window_free(mover->window);
    g_array_unref(mover->ends);
    g_free(mover);
}

static uint64_t end_ns(const struct window_mover *mover, guint index)
{
    return g_array_index(mover->ends, struct recording, index).wall_ns;
}

/* Keeps as the oldest end the one that gives the window the length nearest to that asked for. */
static void drop_old_ends(struct window_mover *mover, uint64_t now_ns)
{
    while (mover->ends->len > 1 &&
           now_ns - (end_ns(mover, 0) + end_ns(mover, 1)) / 2 > mover->length_ns)
        g_array_remove_index(mover->ends, 0);
}

bool window_mover_advance(struct window_mover *mover, GError **error)
{
    struct profile *profile = mover->profile;

    if (profile->recording.wall_ns <= end_ns(mover, mover->ends->len - 1))
        return true;
    drop_old_ends(mover, profile->recording.wall_ns);
    g_array_append_val(mover->ends, profile->recording);
    timeline_forget_before(profile, end_ns(mover, 0));
    totals_forget(profile);
    window_free(mover->window);

    struct window moved = {
        .profile = profile,
        .runtime_frames = mover->runtime_frames,
        .from = g_array_index(mover->ends, struct recording, 0),
        .to = profile->recording,
    };
    mover->window = window_new(moved, error);
    return mover->window;
}

const struct window *window_mover_window(const struct window_mover *mover)
{
    return mover->window;
}
