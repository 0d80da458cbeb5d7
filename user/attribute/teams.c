/*
 * Puts each worker in the team of the thread that opened its region.
 *
 * A slot names the opener and says whether the region is still open. Without one, the evidence is
 * the body on the worker's stack, the thread that created it, and the team that it was last in.
 */
#include "attribute/attribution.h"

#define MAX_NESTING 32

struct thread_view *view_with_tid(struct attribution *attribution, uint32_t own_tid)
{
    if (attribution->last_found && attribution->last_found->memory->own_tid == own_tid)
        return attribution->last_found;
    for (size_t i = 0; i < attribution->count; i++) {
        if (attribution->views[i].memory->own_tid == own_tid)
            return attribution->last_found = &attribution->views[i];
    }
    return NULL;
}

static struct thread_view *view_with_serial(struct attribution *attribution, uint32_t serial)
{
    if (attribution->last_found && attribution->last_found->memory->serial == serial)
        return attribution->last_found;
    for (size_t i = 0; serial && i < attribution->count; i++) {
        if (attribution->views[i].memory->serial == serial)
            return attribution->last_found = &attribution->views[i];
    }
    return NULL;
}

struct team *team_parent(const struct team *team)
{
    if (!team->opener || !team->fork)
        return NULL;
    return team->level > 0 ? &team->opener->opened[team->level - 1] : team->opener->joined;
}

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
        memory->is_helper |=
            creator && (creator->memory->is_helper || creator->shape->worker == WORKER_HELPER);
    } else if (shape->is_complete && !shape->worker && shape->opened_count > 0) {
        /* A thread function that jumps into the runtime looks like a worker's for a moment. */
        memory->is_worker = false;
    }
    memory->is_helper |= shape->worker == WORKER_HELPER;
    memory->is_worker &= !memory->is_helper;
    if (shape->opened_count > 0 && !memory->is_worker && !memory->is_helper) {
        memory->is_primary = true;
        attribution->last_primary = memory->serial;
    }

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

static struct thread_view *default_primary(struct attribution *attribution)
{
    struct thread_view *primary = view_with_serial(attribution, attribution->last_primary);

    for (size_t i = 0; !primary && i < attribution->count; i++) {
        if (attribution->views[i].memory->is_main)
            primary = &attribution->views[i];
    }
    return primary;
}

static bool is_in_region(const struct thread_view *worker)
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

    if (!is_in_region(worker))
        return opener;
    for (int depth = 0; depth < MAX_NESTING && opener && opener->memory->is_worker &&
                        !opener->shape->opened_count && !opener->shape->hides_fork;
         depth++)
        opener = last_opener(attribution, opener->memory);
    return opener;
}

static struct thread_view *likely_opener(struct attribution *attribution,
                                         const struct thread_view *worker)
{
    const struct table_thread *slot = ompt_slot(worker);
    struct thread_view *opener = slot ? view_with_tid(attribution, slot->opener_tid) : NULL;

    if (!opener)
        opener = remembered_opener(attribution, worker);
    if (!opener)
        opener = default_primary(attribution);
    return opener == worker ? NULL : opener;
}

/* Where the opener's slot lists the worker's region: -1 if it has ended, or cannot be told. */
static int open_position(const struct thread_view *worker, const struct thread_view *opener)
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

static bool can_join(const struct thread_view *worker, const struct team *team)
{
    if (team->fork && team->fork->team_size == 1)
        return false;
    for (; team; team = team_parent(team)) {
        if (team->opener == worker)
            return false;
    }
    return true;
}

static struct team *team_of_opener(const struct thread_view *worker, struct thread_view *opener)
{
    for (uint32_t level = opener ? likely_level(worker, opener) : 0;
         opener && level < opener->shape->opened_count; level++) {
        if (can_join(worker, &opener->opened[level]))
            return &opener->opened[level];
    }
    return NULL;
}

static struct team *team_with_region(struct attribution *attribution,
                                     const struct thread_view *worker, struct thread_view *opener)
{
    const struct team *likely = team_of_opener(worker, opener);
    uint32_t region = worker->shape->joined_region;
    struct team *best = NULL;
    int best_score = 0;

    for (size_t i = 0; i < attribution->team_count; i++) {
        struct team *team = &attribution->teams[i];
        bool is_openers = team->opener == opener;

        if (!team->fork || (team->region != region && team->region != UNNAMED_REGION) ||
            (ompt_slot(worker) && !is_openers) || !can_join(worker, team))
            continue;

        int score = 1 + (team == likely) + 2 * is_openers + 4 * (team->region == region);
        if (!best || score > best_score || (score == best_score && team->members < best->members)) {
            best = team;
            best_score = score;
        }
    }
    return best;
}

/* A team whose fork is on no stack. With no region given, any such team of the opener's will do. */
static struct team *unseen_team(struct attribution *attribution, struct thread_view *opener,
                                uint32_t region, bool may_create)
{
    for (size_t i = 0; i < attribution->team_count; i++) {
        struct team *team = &attribution->teams[i];

        if (!team->fork && team->opener == opener && (!region || team->region == region))
            return team;
    }
    if (!region && opener)
        region = opener->memory->region;
    if (!region || !may_create)
        return NULL;

    struct team *team = &attribution->teams[attribution->team_count++];
    *team = (struct team){.opener = opener, .region = region, .members = 1};
    if (opener && opener->shape->hides_fork && !opener->memory->is_worker && !opener->joined)
        opener->joined = team;
    return team;
}

static void join(struct thread_view *worker, struct team *team)
{
    worker->joined = team;
    if (!team)
        return;
    team->members++;
    if (team->region == UNNAMED_REGION)
        team->region = worker->shape->joined_region;
    if (team->fork) {
        worker->memory->opener = team->opener->memory->serial;
        worker->memory->level = team->level;
    }
}

static void place_busy_worker(struct attribution *attribution, struct thread_view *worker)
{
    struct thread_view *opener = likely_opener(attribution, worker);
    uint32_t region = worker->shape->joined_region;
    struct team *team =
        region ? team_with_region(attribution, worker, opener) : team_of_opener(worker, opener);

    if (!team)
        team = unseen_team(attribution, opener, region, true);
    if (!team)
        team = unseen_team(attribution, opener, worker->memory->region, true);
    join(worker, team);
}

static bool is_forking(const struct team *team)
{
    return team->fork && team->opener->shape->is_forking &&
           team->level + 1 == team->opener->shape->opened_count;
}

/* A team that shrinks keeps its oldest workers, so the pool's first is followed by the younger. */
static bool is_pooled(const struct attribution *attribution, const struct thread_view *worker,
                      const struct thread_view *opener)
{
    for (size_t i = 0; opener && opener->first_pooled && i < attribution->count; i++) {
        const struct thread_view *first = &attribution->views[i];

        if (first->thread_pointer == opener->first_pooled)
            return worker == first || (worker->memory->serial > first->memory->serial &&
                                       worker->memory->creator == first->memory->creator);
    }
    return false;
}

/* For a worker whose stack is the same at a join as between regions. */
static bool seems_to_be_joining(const struct attribution *attribution,
                                const struct thread_view *worker, const struct team *team)
{
    bool slept_through_fork = team->fork && team->level == 0 &&
                              worker->observed_tick < team->opener->memory->fork_since_tick;
    bool is_full = team->fork && team->fork->team_size && team->members >= team->fork->team_size;

    return !worker->was_woken && !slept_through_fork && !is_full &&
           !is_pooled(attribution, worker, team->opener);
}

static void place_waiting_worker(struct attribution *attribution, struct thread_view *worker)
{
    struct thread_view *opener = likely_opener(attribution, worker);
    bool has_slots = ompt_slot(worker) && ompt_slot(opener);
    bool is_sure = has_slots || worker->shape->worker == WORKER_JOINING;

    if (has_slots ? open_position(worker, opener) < 0 : worker->shape->worker == WORKER_DOCKED)
        return;

    struct team *team = team_of_opener(worker, opener);
    if (!team && opener && opener->shape->hides_fork)
        team = unseen_team(attribution, opener, UNNAMED_REGION, is_sure);
    if (team && (has_slots || !is_forking(team)) &&
        (is_sure || seems_to_be_joining(attribution, worker, team)))
        join(worker, team);
}

/* If a team has no room for all, those who were last seen in its region come first. */
static void place_workers(struct attribution *attribution)
{
    enum {
        BUSY,
        WAS_IN_SAME_REGION,
        OTHERS
    };

    for (int pass = BUSY; pass <= OTHERS; pass++) {
        for (size_t i = 0; i < attribution->count; i++) {
            struct thread_view *worker = &attribution->views[i];

            if (!worker->memory->is_worker || worker->joined ||
                is_in_region(worker) != (pass == BUSY))
                continue;
            if (pass == BUSY) {
                place_busy_worker(attribution, worker);
                continue;
            }

            const struct team *team = team_of_opener(worker, likely_opener(attribution, worker));
            if ((team && team->region == worker->memory->region) == (pass == WAS_IN_SAME_REGION))
                place_waiting_worker(attribution, worker);
        }
    }
}

static struct thread_view *find_primary(struct attribution *attribution, struct thread_view *view)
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

/* One that is being woken belongs to the team already, though it is still idle. */
static void count_arriving_worker(struct attribution *attribution, const struct thread_view *worker)
{
    struct team *team = team_of_opener(worker, likely_opener(attribution, worker));

    if (team && (is_forking(team) || worker->was_woken || worker->cpu_flags & CONTEXT_IN_KERNEL))
        team->members += worker->call == CALL_FUTEX_WAIT || is_forking(team);
}

static void finish_view(struct attribution *attribution, struct thread_view *view)
{
    const struct table_thread *slot = ompt_slot(view);
    uint32_t opened_count = view->shape->opened_count;

    view->team = opened_count ? &view->opened[opened_count - 1] : view->joined;
    view->primary = find_primary(attribution, view);
    view->primary->pool_size++;
    view->primary->memory->is_primary |= view->primary != view && !view->primary->memory->is_worker;
    if (!view->team) {
        if (view->memory->is_worker)
            count_arriving_worker(attribution, view);
        return;
    }
    view->memory->region = view->joined ? view->joined->region : view->opened[0].region;
    if (slot && slot->status.open_count == opened_count && slot->team_size <= attribution->count)
        view->team->size = MAX(view->team->size, slot->team_size);
}

void form_teams(struct attribution *attribution)
{
    attribution->last_found = NULL;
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
    for (size_t i = 0; i < attribution->team_count; i++) {
        struct team *team = &attribution->teams[i];
        uint32_t asked = team->fork ? team->fork->team_size : 0;

        if (!team->size)
            team->size = asked ? MIN(asked, team->members) : team->members;
    }
}
