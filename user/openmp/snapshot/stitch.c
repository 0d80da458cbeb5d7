/* Hangs a worker's frames under the stack that opened its region. */
#include "openmp/snapshot/attribution.h"

/*
 * Recursion from several places gives a new stack at every tick. Once the profile has this many
 * nodes at or below a repeated call, it is folded.
 */
#define MAX_RECURSIVE_NODES (1 << 15)

static uint32_t cached_stack(const struct stack_cache *cache, uint64_t key)
{
    for (size_t i = 0; i < SHAPE_CACHE_SIZE; i++) {
        if (cache->entries[i].key == key)
            return cache->entries[i].stack;
    }
    return 0;
}

static void cache_stack(struct stack_cache *cache, uint64_t key, uint32_t stack)
{
    memmove(&cache->entries[1], &cache->entries[0], sizeof(*cache) - sizeof(*cache->entries));
    cache->entries[0].key = key;
    cache->entries[0].stack = stack;
}

/* What the view's frames hang under. A cut stack has lost its region's frame, so it is added. */
static uint32_t prefix_of(struct attribution *attribution, const struct thread_view *view)
{
    const struct shape *shape = view->shape;

    if (!view->joined || (shape->is_complete && !shape->worker))
        return 0;

    uint32_t path = team_path(attribution, view->joined);
    return shape->worker ? path
                         : profile_intern_stack(attribution->profile, path, view->joined->region);
}

/* The team knows the name of a region's frame if the stack does not. 0 if the thread is in none. */
static uint32_t frame_at(const struct profile *profile, const struct thread_view *view,
                         uint32_t index)
{
    uint32_t frame = view->shape->frames[index];
    const struct team *team = view->joined;

    if (frame != UNNAMED_REGION && profile_frame(profile, frame)->kind != FRAME_REGION)
        return frame;
    for (uint32_t level = 0;
         level < view->shape->opened_count && view->shape->opened[level].path_length <= index;
         level++)
        team = &view->opened[level];
    return team && (frame == UNNAMED_REGION || team->is_renamed) ? team->region : frame;
}

/* The processes of a profile share the count. */
static uint32_t *recursive_nodes(const struct profile *profile)
{
    static const char key;

    if (!profile_attachment(profile, &key))
        profile_attach(profile, &key, g_new0(uint32_t, 1), g_free);
    return profile_attachment(profile, &key);
}

/* A stack's place is its innermost frame of the program's, so folding ends before that. */
static uint32_t foldable_length(const struct profile *profile, const uint32_t *frames,
                                uint32_t length)
{
    while (length-- > 0) {
        const struct frame *frame = profile_frame(profile, frames[length]);

        if (frames[length] && frame->origin == ORIGIN_PROGRAM && !frame->hidden && !frame->inlined)
            return length;
    }
    return 0;
}

static bool is_repeated(const uint32_t *frames, uint32_t index)
{
    for (uint32_t i = 0; i < index; i++) {
        if (frames[i] == frames[index])
            return frames[i] != UNNAMED_REGION;
    }
    return false;
}

/* Every function stays on the stack, and the leaf its leaf, so their times do not change. */
static uint32_t fold_into(struct attribution *attribution, uint32_t stack)
{
    struct profile *profile = attribution->profile;

    if (!attribution->recursion_marker) {
        attribution->recursion_marker = profile_intern_marker(profile, "[recursion]");
        profile_add_note(profile, "There were so many different stacks that, in the later ones, "
                                  "recursion is folded: [recursion] stands for repeated calls.");
    }
    if (profile_stack(profile, stack)->frame == attribution->recursion_marker)
        return stack;
    return profile_intern_stack(profile, stack, attribution->recursion_marker);
}

static uint32_t hang_frames(struct attribution *attribution, const struct thread_view *view,
                            uint32_t length, uint32_t stack)
{
    struct profile *profile = attribution->profile;
    const uint32_t *frames = view->shape->frames;
    uint32_t *recursive = recursive_nodes(profile);
    uint32_t foldable =
        *recursive < MAX_RECURSIVE_NODES ? 0 : foldable_length(profile, frames, length);
    bool has_recursed = false;

    for (uint32_t i = 0; i < length; i++) {
        uint32_t frame = frame_at(profile, view, i);
        uint32_t nodes_before = profile_stack_count(profile);
        /* An interpreter calls itself for each of the script's calls, which need not recur. */
        bool is_interpreters = profile_frame(profile, frame)->hidden &&
                               profile_frame(profile, frame)->origin == ORIGIN_PROGRAM;

        has_recursed = has_recursed || (!is_interpreters && is_repeated(frames, i));
        if (i < foldable && is_repeated(frames, i))
            stack = is_interpreters ? stack : fold_into(attribution, stack);
        else if (frame)
            stack = profile_intern_stack(profile, stack, frame);
        *recursive += has_recursed && !is_interpreters && stack >= nodes_before;
    }
    return stack;
}

static uint32_t build_stack(struct attribution *attribution, const struct thread_view *view,
                            uint32_t length, struct stack_cache *cache)
{
    const struct shape *shape = view->shape;
    uint32_t prefix = prefix_of(attribution, view);
    uint32_t regions = view->joined ? view->joined->region : 0;

    for (uint32_t level = 0; level < shape->opened_count; level++)
        regions = regions * 65599 + view->opened[level].region;

    uint64_t key = (uint64_t)regions << 32 | prefix;
    uint32_t stack = cached_stack(cache, key);
    if (stack)
        return stack;
    stack = hang_frames(attribution, view, length, prefix);
    cache_stack(cache, key, stack);
    return stack;
}

/* Else the path starts with a remembered one, and would grow at each tick if it were kept. */
static bool is_seen_to_its_root(const struct team *team)
{
    while (team && team->fork)
        team = team_parent(team);
    return !team;
}

uint32_t team_path(struct attribution *attribution, struct team *team)
{
    void *region = GUINT_TO_POINTER(team->region);

    if (team->has_path)
        return team->path;
    team->has_path = true;
    if (team->fork) {
        team->path =
            build_stack(attribution, team->opener, team->fork->path_length, &team->fork->paths);
        if (is_seen_to_its_root(team))
            g_hash_table_insert(attribution->last_path_of_region, region,
                                GUINT_TO_POINTER(team->path));
    } else {
        team->path =
            GPOINTER_TO_UINT(g_hash_table_lookup(attribution->last_path_of_region, region));
    }
    return team->path;
}

uint32_t stitched_stack(struct attribution *attribution, const struct thread_view *view)
{
    uint32_t stack = build_stack(attribution, view, view->shape->frame_count, &view->shape->stacks);

    for (uint32_t i = 0; i < view->kernel_depth; i++)
        stack = profile_intern_stack(attribution->profile, stack, view->kernel_frames[i]);
    return stack;
}
