/*
 * A compiler may merge the fork calls of two regions into one, as in an if and its else. Such a
 * fork is named by the body that its team runs, or else by the last one that was seen to run there.
 */
#include "openmp/snapshot/attribution.h"

static uint32_t last_region_of(const struct attribution *attribution,
                               const struct opened_region *fork)
{
    return GPOINTER_TO_UINT(
        g_hash_table_lookup(attribution->last_region_of_site, GSIZE_TO_POINTER(fork->site)));
}

void name_region(struct attribution *attribution, struct team *team)
{
    if (!team->fork)
        return;
    if (team->region == UNNAMED_REGION)
        team->region = last_region_of(attribution, team->fork) ?: team->fork->fallback;
    g_hash_table_insert(attribution->last_region_of_site, GSIZE_TO_POINTER(team->fork->site),
                        GUINT_TO_POINTER(team->region));
}

static bool has_workers(const struct attribution *attribution)
{
    for (size_t i = 0; i < attribution->count; i++) {
        if (attribution->views[i].shape->worker || attribution->views[i].memory->is_worker)
            return true;
    }
    return false;
}

static bool starts_unnamed_fork(const struct attribution *attribution,
                                const struct thread_view *view)
{
    const struct shape *shape = view->shape;

    /* A lock is named from the waiter's own shape. */
    if (!shape->opened_count || shape->leaf != LEAF_RUNTIME ||
        (view->slot && view->slot->status.awaits_lock))
        return false;

    const struct opened_region *fork = &shape->opened[shape->opened_count - 1];
    return fork->region == UNNAMED_REGION && !last_region_of(attribution, fork) &&
           (shape->is_forking || !has_workers(attribution));
}

/*
 * The first fork starts the runtime and its threads, for milliseconds in which no body runs. That
 * is charged to the caller, or it would show as one more region, which is not in the source.
 */
void defer_unnamed_fork(struct attribution *attribution)
{
    for (size_t i = 0; i < attribution->count; i++) {
        struct thread_view *view = &attribution->views[i];
        struct shape *unforked = &attribution->unforked;

        if (!starts_unnamed_fork(attribution, view))
            continue;
        *unforked = *view->shape;
        unforked->frame_count = unforked->opened[--unforked->opened_count].path_length;
        unforked->is_forking = false;
        unforked->wait = STATE_WORK;
        unforked->stacks = (struct stack_cache){0};
        view->shape = unforked;
        return;
    }
}
