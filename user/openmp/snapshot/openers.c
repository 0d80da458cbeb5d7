/*
 * Finds the thread that opened a worker's region.
 *
 * A slot names the opener and says whether the region is still open. Without one, the evidence is
 * the thread that created the worker, and the team that it was last in.
 */
#include "openmp/snapshot/attribution.h"

#define MAX_NESTING 32

static struct thread_view *default_primary(struct attribution *attribution)
{
    return view_with_serial(attribution, attribution->last_primary)
               ?: view_index_find(&attribution->index, BY_BEING_MAIN, true);
}

bool is_in_region(const struct thread_view *worker)
{
    const struct shape *shape = worker->shape;

    return shape->worker == WORKER_IN_REGION || (!shape->worker && shape->leaf != LEAF_RUNTIME);
}

static struct thread_view *last_opener(struct attribution *attribution,
                                       const struct thread_memory *memory)
{
    return view_with_serial(attribution, memory->opener ? memory->opener : memory->creator);
}

/* When a nested team ends, its workers go back to a pool that the outer teams draw on too. */
static struct thread_view *remembered_opener(struct attribution *attribution,
                                             const struct thread_view *worker)
{
    struct thread_view *opener = last_opener(attribution, worker->memory);
    struct thread_view *creator =
        attribution->is_out_of_step ? view_with_serial(attribution, worker->memory->creator) : NULL;

    /* Out of step, its first samples can come before any that shows its creator's fork. */
    if (creator && creator->memory->is_worker && creator->shape->opened_count)
        return creator;
    if (!is_in_region(worker))
        return opener;
    for (int depth = 0; depth < MAX_NESTING && opener && opener->memory->is_worker &&
                        !opener->shape->opened_count && !opener->shape->hides_fork;
         depth++)
        opener = last_opener(attribution, opener->memory);
    return opener;
}

struct thread_view *likely_opener(struct attribution *attribution, const struct thread_view *worker)
{
    const struct table_thread *slot = ompt_slot(worker);
    struct thread_view *opener =
        slot ? view_index_find(&attribution->index, BY_TID, slot->opener_tid) : NULL;

    if (!opener)
        opener = remembered_opener(attribution, worker);
    if (!opener)
        opener = default_primary(attribution);
    return opener == worker ? NULL : opener;
}

int open_position(const struct thread_view *worker, const struct thread_view *opener)
{
    const struct table_thread *slot = ompt_slot(worker);
    const struct table_thread *opener_slot = ompt_slot(opener);

    for (int i = 0; slot && opener_slot && i < opener_slot->status.open_count; i++) {
        if (i == TABLE_MAX_OPEN || opener_slot->open[i] == slot->joined_id)
            return i;
    }
    return -1;
}

static uint32_t likely_level(const struct thread_view *worker, const struct thread_view *opener)
{
    int position = open_position(worker, opener);

    /* A serialized region can be in the slot and not on the stack. */
    return position >= 0 && opener->slot->status.open_count == opener->shape->opened_count
               ? (uint32_t)position
               : worker->memory->level;
}

bool can_join(const struct thread_view *worker, const struct team *team)
{
    const struct module *runtime = team->fork && !team->level ? team->opener->shape->runtime : NULL;

    if (team->fork && team->fork->team_size == 1)
        return false;
    if (runtime && !team->opener->shape->worker && worker->memory->runtime &&
        runtime != worker->memory->runtime)
        return false;
    for (; team; team = team_parent(team)) {
        if (team->opener == worker)
            return false;
    }
    return true;
}

struct team *team_of_opener(const struct thread_view *worker, struct thread_view *opener)
{
    for (uint32_t level = opener ? likely_level(worker, opener) : 0;
         opener && level < opener->shape->opened_count; level++) {
        if (can_join(worker, &opener->opened[level]))
            return &opener->opened[level];
    }
    return NULL;
}

struct thread_view *find_primary(struct attribution *attribution, struct thread_view *view)
{
    for (int depth = 0; view->memory->is_worker && depth < MAX_NESTING; depth++) {
        struct thread_view *opener =
            view->joined ? view->joined->opener : likely_opener(attribution, view);

        if (!opener)
            break;
        view = opener;
    }
    return view;
}
