/* Forms a snapshot's teams: one for each fork on a stack, with its workers, name and size. */
#include "openmp/snapshot/attribution.h"

static void learn_role(struct attribution *attribution, const struct thread_view *view)
{
    struct thread_memory *memory = view->memory;
    const struct table_thread *slot = ompt_slot(view);
    const struct shape *shape = view->shape;

    if (slot) {
        memory->is_helper |= slot->status.role == TABLE_ROLE_HELPER;
        memory->is_worker = slot->status.role == TABLE_ROLE_WORKER;
    } else if (shape->worker && !memory->is_worker && !memory->is_primary) {
        const struct thread_view *creator = view_with_serial(attribution, memory->creator);

        memory->is_worker = true;
        /* A region that was open before it came has its workers, so it is the innermost one's. */
        if (creator && creator->shape->opened_count > 1 &&
            creator->memory->fork_since_tick + 1 < attribution->tick)
            memory->level = creator->shape->opened_count - 1;
        memory->is_helper |=
            creator && (creator->memory->is_helper || creator->shape->worker == WORKER_HELPER);
    } else if (shape->is_complete && !shape->worker && shape->opened_count > 0) {
        /* A thread function that jumps into the runtime looks like a worker's for a moment. */
        memory->is_worker = false;
    }
    /* A creator that was brief may not have been sampled until after its workers were. */
    if (attribution->is_out_of_step && memory->is_worker) {
        const struct thread_view *creator = view_with_serial(attribution, memory->creator);

        memory->is_helper |= creator && creator->memory->is_helper;
    }
    memory->is_helper |= shape->worker == WORKER_HELPER;
    memory->is_worker &= !memory->is_helper;
    if (shape->opened_count > 0 && !memory->is_worker && !memory->is_helper) {
        memory->is_primary = true;
        attribution->last_primary = memory->serial;
    }

    memory->runtime = shape->runtime ?: memory->runtime;

    uint64_t fork_site = shape->opened_count ? shape->opened[0].site : 0;
    if (!shape->hides_fork && fork_site != memory->fork_site) {
        memory->fork_site = fork_site;
        memory->fork_since_tick = attribution->tick;
    }
}

static void reserve_teams(struct attribution *attribution)
{
    size_t needed = attribution->count;

    for (size_t i = 0; i < attribution->count; i++)
        needed += attribution->views[i].shape->opened_count;
    if (needed > attribution->team_capacity) {
        attribution->team_capacity = 2 * needed;
        attribution->teams = g_renew(struct team, attribution->teams, attribution->team_capacity);
    }
    attribution->team_count = 0;
}

static void open_teams(struct attribution *attribution, struct thread_view *view)
{
    view->opened = &attribution->teams[attribution->team_count];
    for (uint32_t level = 0; level < view->shape->opened_count; level++) {
        struct opened_region *fork = &view->shape->opened[level];

        attribution->teams[attribution->team_count++] =
            (struct team){view, fork, level, fork->region, .members = 1};
    }
}

/* Workers outlast a primary thread that ends, and the main thread is then taken for theirs. */
static bool is_orphan(struct attribution *attribution, const struct thread_view *worker)
{
    return attribution->last_primary && !view_with_serial(attribution, attribution->last_primary) &&
           worker->memory->creator != worker->primary->memory->serial;
}

static void finish_view(struct attribution *attribution, struct thread_view *view)
{
    const struct table_thread *slot = ompt_slot(view);
    uint32_t opened_count = view->shape->opened_count;

    view->team = opened_count ? &view->opened[opened_count - 1] : view->joined;
    view->primary = find_primary(attribution, view);
    view->is_resting = !view->team && view->memory->runtime && view->primary->memory->runtime &&
                       view->memory->runtime != view->primary->memory->runtime;
    view->primary->pool_size += !view->is_resting;
    view->memory->knows_primary = view->memory->is_worker;
    if (view->primary != view && !view->primary->memory->is_primary &&
        !view->primary->memory->is_worker)
        view->primary->memory->is_primary = !is_orphan(attribution, view);
    if (!view->team) {
        if (view->memory->is_worker && !view->is_resting)
            count_arriving_worker(attribution, view);
        return;
    }
    view->memory->region = view->joined ? view->joined->region : view->opened[0].region;
    if (slot && slot->status.open_count == opened_count && slot->team_size <= attribution->count)
        view->team->size = MAX(view->team->size, slot->team_size);
}

static void measure_team(struct attribution *attribution, struct team *team)
{
    void *region = GUINT_TO_POINTER(team->region);
    uint32_t asked = team->fork ? team->fork->team_size : 0;
    uint32_t members = team->members + team->members_elsewhere;

    if (!team->size)
        team->size = asked ? MIN(asked, members) : members;
    if (attribution->is_out_of_step && team->fork)
        g_hash_table_insert(attribution->last_size_of_region, region, GUINT_TO_POINTER(team->size));
    else if (attribution->is_out_of_step)
        team->size =
            MAX(team->size,
                GPOINTER_TO_UINT(g_hash_table_lookup(attribution->last_size_of_region, region)));
}

void form_teams(struct attribution *attribution)
{
    defer_unnamed_fork(attribution);
    reserve_teams(attribution);
    for (size_t i = 0; i < attribution->count; i++) {
        learn_role(attribution, &attribution->views[i]);
        open_teams(attribution, &attribution->views[i]);
    }
    place_workers(attribution);
    for (size_t i = 0; i < attribution->team_count; i++)
        name_region(attribution, &attribution->teams[i]);
    for (size_t i = 0; i < attribution->count; i++)
        finish_view(attribution, &attribution->views[i]);
    for (size_t i = 0; i < attribution->team_count; i++)
        measure_team(attribution, &attribution->teams[i]);
}
