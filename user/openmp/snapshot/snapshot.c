#include "openmp/snapshot/attribution.h"

struct attribution *attribution_new(struct profile *profile, const struct lock_namer *locks)
{
    struct attribution *attribution = g_new0(struct attribution, 1);

    attribution->profile = profile;
    attribution->locks = *locks;
    attribution->period_ns = recording_period_ns(&profile->recording);
    attribution->last_path_of_region = g_hash_table_new(NULL, NULL);
    attribution->last_region_of_site = g_hash_table_new(NULL, NULL);
    attribution->last_constructs_of_region = g_hash_table_new(NULL, NULL);
    attribution->last_holder_of_lock = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    attribution->is_out_of_step = profile->recording.sampler == SAMPLER_PERF;
    attribution->last_size_of_region = g_hash_table_new(NULL, NULL);
    return attribution;
}

void attribution_free(struct attribution *attribution)
{
    if (!attribution)
        return;
    g_hash_table_unref(attribution->last_path_of_region);
    g_hash_table_unref(attribution->last_region_of_site);
    g_hash_table_unref(attribution->last_constructs_of_region);
    g_hash_table_unref(attribution->last_holder_of_lock);
    g_hash_table_unref(attribution->last_size_of_region);
    caller_names_free(attribution->caller_names);
    excess_work_free(attribution->excess);
    view_index_clear(&attribution->index);
    g_free(attribution->charges);
    waits_free(attribution->waits);
    g_free(attribution->teams);
    g_free(attribution);
}

static void place_threads(struct attribution *attribution, uint64_t tick, struct thread_view *views,
                          size_t count)
{
    attribution->tick = tick;
    attribution->views = views;
    attribution->count = count;
    view_index_reset(&attribution->index, views, count);
    form_teams(attribution);
    name_regions_by_callers(attribution);
    for (size_t i = 0; i < count; i++) {
        views[i].state = thread_state(&views[i]);
        views[i].stack = stitched_stack(attribution, &views[i]);
    }
    find_constructs(attribution);
    name_constructs_by_callers(attribution);
}

static struct context context_of(const struct thread_view *view, enum measure measure)
{
    bool is_inferred = view->state == STATE_LOCK && !view->holder;
    uint32_t pool_size = thread_is_openmp(view->memory) ? view->primary->pool_size : 0;

    return (struct context){
        .stack = view->stack,
        .region = view->team ? view->team->region : 0,
        .construct = view->construct,
        .lock = view->lock,
        .team_size = view->team ? view->team->size : pool_size,
        .is_resting = view->is_resting,
        .measure = measure,
        .state = view->state,
        .flags = view->cpu_flags | (is_inferred ? CONTEXT_INFERRED : 0),
    };
}

/* A cut stack may have lost a fork, and another a worker's root. */
static bool may_hide_region(const struct attribution *attribution,
                            const struct thread_view *primary)
{
    for (size_t i = 0; !primary->shape->is_complete && i < attribution->count; i++) {
        const struct thread_view *view = &attribution->views[i];

        if (view != primary && !view->shape->is_complete &&
            (view->state == STATE_WORK || view->state == STATE_PREEMPTED))
            return true;
    }
    return false;
}

static void charge_serial_wall(struct attribution *attribution)
{
    const struct thread_view *primary = attribution->views;
    uint32_t openmp_threads = 0;
    int best_claim = 0;

    for (size_t i = 0; i < attribution->count; i++) {
        const struct thread_view *view = &attribution->views[i];
        const struct thread_memory *memory = view->memory;
        int claim = memory->is_main + 2 * memory->is_primary +
                    4 * (memory->serial == attribution->last_primary);

        openmp_threads += thread_is_openmp(memory) && !view->is_resting;
        if (claim > best_claim) {
            best_claim = claim;
            primary = view;
        }
    }

    struct context context = context_of(primary, MEASURE_WALL);
    context.team_size = openmp_threads;
    context.flags |= may_hide_region(attribution, primary) ? CONTEXT_MAYBE_PARALLEL : 0;
    charge(attribution, primary, &context, attribution->period_ns);
}

/* Out of step, a worker's region may have ended or not begun, so the opener's stack decides. */
static bool is_open(const struct attribution *attribution, const struct team *team)
{
    return team && (!attribution->is_out_of_step || team->fork || !team->opener ||
                    team->opener->shape->hides_fork);
}

static bool has_earlier_member(const struct attribution *attribution, size_t index)
{
    uint32_t region = attribution->views[index].team->region;

    while (index-- > 0) {
        const struct team *team = attribution->views[index].team;

        if (is_open(attribution, team) && team->region == region)
            return true;
    }
    return false;
}

static void charge_wall(struct attribution *attribution)
{
    bool is_serial = true;

    for (size_t i = 0; i < attribution->team_count; i++)
        is_serial &= !is_open(attribution, &attribution->teams[i]);
    if (is_serial)
        charge_serial_wall(attribution);
    for (size_t i = 0; i < attribution->count; i++) {
        const struct thread_view *member = &attribution->views[i];
        struct team *team = member->team;

        if (!is_open(attribution, team) || has_earlier_member(attribution, i))
            continue;

        uint32_t path = team_path(attribution, team);
        struct context context = {
            .stack = profile_intern_stack(attribution->profile, path, team->region),
            .region = team->region,
            .team_size = team->size,
            .measure = MEASURE_WALL,
        };
        charge(attribution, team->opener ? team->opener : member, &context, attribution->period_ns);
    }
}

static void settle_charges(struct attribution *attribution)
{
    profile_charge_all(attribution->profile, attribution->tick, attribution->charges,
                       attribution->charge_count);
    attribution->charge_count = 0;
}

/* A section that no thread waits for yet can still limit a larger team. */
static uint32_t section_of(const struct attribution *attribution, const struct thread_view *view)
{
    struct shape *shape = view->shape;

    if (!view->team || (view->state != STATE_WORK && view->state != STATE_BLOCKED))
        return 0;
    if (!shape->section_is_known) {
        shape->section_is_known = true;
        shape->section = attribution->locks.find_section(attribution->locks.data, view);
    }
    return shape->section;
}

/* The first view is never charged ahead, as the wall time needs one at every tick. */
static void charge_time(struct attribution *attribution, struct thread_view *view)
{
    const struct thread_memory *memory = view->memory;

    if (view->is_charged_ahead)
        return;
    view->is_charged_ahead = view->still_ticks && view->state == STATE_BLOCKED && !view->team &&
                             view != attribution->views && !memory->is_main && !memory->is_helper &&
                             !thread_is_openmp(memory);
    if (view->is_charged_ahead)
        profile_charge_ahead(attribution->profile, attribution->tick, 1 + view->still_ticks,
                             (struct total){view->thread, view->context, attribution->period_ns});
    else
        add_charge(attribution, view->thread, view->context, attribution->period_ns);
}

void attribute_snapshot(struct attribution *attribution, uint64_t tick, struct thread_view *views,
                        size_t count)
{
    place_threads(attribution, tick, views, count);
    find_lock_holders(attribution);
    for (size_t i = 0; i < count; i++) {
        struct context context = context_of(&views[i], MEASURE_TIME);

        context.lock_site = section_of(attribution, &views[i]);
        views[i].context = intern_context(attribution, &context, &views[i].shape->time);
        charge_time(attribution, &views[i]);
    }
    charge_blame(attribution);
    charge_wall(attribution);
    settle_charges(attribution);
}

void attribute_event(struct attribution *attribution, uint64_t tick, struct thread_view *view,
                     uint64_t occurrences)
{
    /* Alone in a snapshot, the thread must not teach its memory anything. */
    struct thread_memory *memory = view->memory;
    struct thread_memory scratch = *memory;

    view->memory = &scratch;
    place_threads(attribution, tick, view, 1);

    struct context context = context_of(view, MEASURE_EVENT);
    context.team_size = 0;
    charge(attribution, view, &context, occurrences);
    settle_charges(attribution);
    view->memory = memory;
}
