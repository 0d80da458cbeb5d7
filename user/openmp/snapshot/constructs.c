/*
 * Puts each member of a team in a construct. A thread's own stack says which, unless it is at the
 * fork or the join, or at a barrier that several constructs share. There it is in the construct
 * that its teammates are still busy with.
 */
#include "openmp/snapshot/attribution.h"

static bool is_at_fork_or_join(const struct thread_view *view)
{
    const struct shape *shape = view->shape;

    /* A body that has ended with a tail call has left the stack, as it would at the join. */
    return !shape->constructs && (!shape->shows_body || view->state == STATE_BARRIER);
}

static bool is_at_barrier(const struct thread_view *view)
{
    return view->shape->constructs ? view->shape->constructs->is_barrier : is_at_fork_or_join(view);
}

static void place_by_own_code(struct thread_view *view)
{
    const struct construct_choice *own = view->shape->constructs;
    struct team *team = view->team;

    view->construct = own ? own->frames[0] : team->region;
    if (own && own->is_taskloop)
        team->taskloop = view->construct;
    else if (!team->busy_construct || own)
        team->busy_construct = view->construct;
}

static bool offers(const struct construct_choice *choice, uint32_t construct)
{
    for (size_t i = 0; i < choice->count; i++) {
        if (choice->frames[i] == construct)
            return true;
    }
    return false;
}

static uint32_t construct_of_waiter(const struct attribution *attribution,
                                    const struct thread_view *view)
{
    const struct team *team = view->team;
    struct construct_choice *choice = view->shape->constructs;

    /* The thread that started a taskloop stays in that call until its last task has ended. */
    if (team->taskloop)
        return team->taskloop;
    if (!choice)
        choice = team->last_constructs;
    if (choice && offers(choice, team->busy_construct))
        choice->likeliest = team->busy_construct;
    else if (team->busy_construct && !view->shape->constructs &&
             !(attribution->is_out_of_step && choice && choice->likeliest))
        return team->busy_construct;
    return choice && choice->likeliest ? choice->likeliest : team->region;
}

/* Only a stack that has the region's body, or a fork that names it, says how the region ends. */
static void learn_last_constructs(struct attribution *attribution, const struct thread_view *view)
{
    struct team *team = view->team;
    struct construct_choice *shown = view->shape->last_constructs;
    void *region = GUINT_TO_POINTER(team->region);

    if (shown && shown != team->last_constructs)
        g_hash_table_insert(attribution->last_constructs_of_region, region,
                            team->last_constructs = shown);
}

void find_constructs(struct attribution *attribution)
{
    for (size_t i = 0; i < attribution->team_count; i++)
        attribution->teams[i].last_constructs = g_hash_table_lookup(
            attribution->last_constructs_of_region, GUINT_TO_POINTER(attribution->teams[i].region));
    for (size_t i = 0; i < attribution->count; i++) {
        struct thread_view *view = &attribution->views[i];

        if (!view->team)
            continue;
        learn_last_constructs(attribution, view);
        if (!is_at_barrier(view))
            place_by_own_code(view);
    }
    for (size_t i = 0; i < attribution->count; i++) {
        struct thread_view *view = &attribution->views[i];

        if (view->team && is_at_barrier(view))
            view->construct = construct_of_waiter(attribution, view);
    }
}
