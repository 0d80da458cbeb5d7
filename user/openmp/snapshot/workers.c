/* Puts each worker in a team: a busy one by the body on its stack, a waiting one by its opener. */
#include "openmp/snapshot/attribution.h"

/* A thread that is preempted as it forks shows its last sample, from before, for a few slices. */
#define LATEST_FORK_NS (50 * NS_PER_MS)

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

static uint32_t unknown_region(struct profile *profile)
{
    struct frame region = {.kind = FRAME_REGION,
                           .function = profile_intern_string(profile, "[unknown]")};

    return profile_intern_frame(profile, &region);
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
    /* A worker runs the program's code only in a region, whether or not a stack shows which. */
    if (!team && !worker->shape->is_complete)
        team = unseen_team(attribution, opener, unknown_region(attribution->profile), true);
    join(worker, team);
}

static bool is_forking(const struct team *team)
{
    return team->fork && team->opener->shape->is_forking &&
           team->level + 1 == team->opener->shape->opened_count;
}

/* A team that shrinks keeps its oldest workers, so the pool's first is followed by the younger. */
static bool is_pooled(struct attribution *attribution, const struct thread_view *worker,
                      const struct thread_view *opener)
{
    const struct thread_view *first =
        opener ? view_index_find(&attribution->index, BY_THREAD_POINTER, opener->first_pooled)
               : NULL;

    return first && (worker == first || (worker->memory->serial > first->memory->serial &&
                                         worker->memory->creator == first->memory->creator));
}

/* For a worker whose stack is the same at a join as between regions. */
static bool seems_to_be_joining(struct attribution *attribution, const struct thread_view *worker,
                                const struct team *team)
{
    bool slept_through_fork =
        team->fork && team->level == 0 &&
        worker->observed_tick +
                (attribution->is_out_of_step ? LATEST_FORK_NS / attribution->period_ns + 1 : 0) <
            team->opener->memory->fork_since_tick;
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

static void place_by_balance(struct attribution *attribution, struct thread_view *worker,
                             struct thread_view *opener)
{
    balance_owe(worker, opener);
    if (is_in_region(worker)) {
        uint32_t region = worker->shape->joined_region
                              ? 0
                              : balance_region_of_code(attribution->profile, worker, opener);

        if (region && !(opener->shape->opened_count && region == opener->opened->region))
            join(worker, unseen_team(attribution, opener, region, true));
        else
            place_busy_worker(attribution, worker);
        balance_pay(worker, opener, worker->joined ? worker->joined->region : 0);
        return;
    }

    const struct region_balance *owed = balance_most_owed(worker, opener);
    uint32_t region = owed ? owed->region : worker->memory->region;

    if (region && opener->shape->opened_count && region == opener->opened->region)
        place_waiting_worker(attribution, worker);
    else if (region && worker->shape->worker != WORKER_DOCKED && !(owed && owed->is_solo))
        join(worker, unseen_team(attribution, opener, region, true));
    balance_pay(worker, opener, region);
}

static void place_worker(struct attribution *attribution, struct thread_view *worker)
{
    struct thread_view *opener =
        attribution->is_out_of_step ? likely_opener(attribution, worker) : NULL;

    worker->is_placed = true;
    if (opener && keeps_balances(attribution, worker, opener))
        place_by_balance(attribution, worker, opener);
    else if (is_in_region(worker))
        place_busy_worker(attribution, worker);
    else
        place_waiting_worker(attribution, worker);
}

/* If a team has no room for all, those who were last seen in its region come first. */
void place_workers(struct attribution *attribution)
{
    enum {
        BUSY,
        WAS_IN_SAME_REGION,
        OTHERS
    };

    for (int pass = BUSY; pass <= OTHERS; pass++) {
        for (size_t i = 0; i < attribution->count; i++) {
            struct thread_view *worker = &attribution->views[i];

            if (!worker->memory->is_worker || worker->joined || worker->is_placed ||
                is_in_region(worker) != (pass == BUSY))
                continue;
            if (pass == BUSY) {
                place_worker(attribution, worker);
                continue;
            }

            const struct team *team = team_of_opener(worker, likely_opener(attribution, worker));
            if ((team && team->region == worker->memory->region) == (pass == WAS_IN_SAME_REGION))
                place_worker(attribution, worker);
        }
    }
}

/* One that is being woken belongs to the team already, though it is still idle. */
void count_arriving_worker(struct attribution *attribution, const struct thread_view *worker)
{
    struct team *team = team_of_opener(worker, likely_opener(attribution, worker));

    if (team && !attribution->is_out_of_step &&
        (is_forking(team) || worker->was_woken || worker->cpu_flags & CONTEXT_IN_KERNEL))
        team->members += worker->call == CALL_FUTEX_WAIT || is_forking(team);
}
