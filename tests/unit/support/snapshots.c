#include "snapshots.h"

#include "made_up.h"

static uint32_t identify_lock(void *data G_GNUC_UNUSED, const struct thread_view *waiter)
{
    return (uint32_t)waiter->awaited.address;
}

static uint32_t locate_lock(void *profile, const struct thread_view *thread G_GNUC_UNUSED,
                            const struct thread_view *waiter G_GNUC_UNUSED,
                            const struct table_lock *held)
{
    return held ? made_up_stack(profile, "taken") : 0;
}

static uint32_t in_no_section(G_GNUC_UNUSED void *data,
                              G_GNUC_UNUSED const struct thread_view *view)
{
    return 0;
}

struct scene *scene_new(size_t thread_count)
{
    struct scene *scene = g_new0(struct scene, 1);

    scene->profile = made_up_profile(1);
    made_up_process(scene->profile, 1, thread_count);
    scene->attribution =
        attribution_new(scene->profile, &(struct lock_namer){.identify = identify_lock,
                                                             .locate = locate_lock,
                                                             .find_section = in_no_section,
                                                             .data = scene->profile});
    scene->count = thread_count;
    scene->allocations = g_ptr_array_new_with_free_func(g_free);
    for (uint32_t i = 0; i < thread_count; i++)
        scene->memories[i] =
            (struct thread_memory){.serial = i + 1, .own_tid = i + 1, .is_main = i == 0};
    return scene;
}

void scene_free(struct scene *scene)
{
    attribution_free(scene->attribution);
    profile_free(scene->profile);
    g_ptr_array_unref(scene->allocations);
    g_free(scene);
}

static void *allocate(struct scene *scene, size_t size)
{
    void *memory = g_malloc0(size);

    g_ptr_array_add(scene->allocations, memory);
    return memory;
}

struct shape *scene_worker(struct scene *scene, enum worker_phase phase, const char *stack)
{
    g_auto(GStrv) names = g_strsplit(stack, ";", -1);
    uint32_t count = g_strv_length(names);
    struct shape *shape = allocate(scene, sizeof(*shape));
    uint32_t *frames = allocate(scene, count * sizeof(*frames));

    shape->opened = allocate(scene, count * sizeof(*shape->opened));
    for (uint32_t i = 0; i < count; i++) {
        frames[i] =
            strcmp(names[i], "?") ? made_up_frame(scene->profile, names[i]) : UNNAMED_REGION;
        if (frames[i] && profile_frame(scene->profile, frames[i])->kind != FRAME_REGION)
            continue;
        if (i == 0 && phase != NOT_A_WORKER) {
            shape->joined_region = frames[i];
            continue;
        }
        shape->opened[shape->opened_count++] = (struct opened_region){
            .site = 1 + (i ? frames[i - 1] : 0),
            .region = frames[i],
            .fallback = made_up_frame(scene->profile, "{parallel}fallback a.c:1"),
            .path_length = i,
        };
    }
    shape->frames = frames;
    shape->frame_count = count;
    shape->worker = phase;
    shape->hides_fork = strcmp(names[0], "[truncated]") == 0;
    shape->is_complete = !shape->hides_fork;
    return phase == NOT_A_WORKER || phase == WORKER_IN_REGION ? shape
                                                              : waiting(shape, STATE_BARRIER);
}

struct shape *scene_primary(struct scene *scene, const char *stack)
{
    return scene_worker(scene, NOT_A_WORKER, stack);
}

struct shape *waiting(struct shape *shape, enum state wait)
{
    shape->leaf = LEAF_RUNTIME;
    shape->wait = wait;
    shape->is_waiting = true;
    shape->lock_kind = wait == STATE_LOCK ? TABLE_LOCK_CRITICAL : TABLE_LOCK_NONE;
    return shape;
}

struct thread_view *scene_set(struct scene *scene, size_t thread, struct shape *shape)
{
    scene->views[thread] = (struct thread_view){
        .memory = &scene->memories[thread],
        .thread = thread,
        .shape = shape,
        .cpu_flags = CONTEXT_ON_CPU,
        .observed_ns = scene->tick,
        .observed_tick = scene->tick,
    };
    return &scene->views[thread];
}

struct table_thread *scene_slot(struct scene *scene, size_t thread, enum table_role role,
                                enum table_state state)
{
    struct table_thread *slot = allocate(scene, sizeof(*slot));

    slot->tid = thread + 1;
    slot->status.role = role;
    slot->status.state = state;
    scene->views[thread].slot = slot;
    return slot;
}

void scene_attribute(struct scene *scene)
{
    attribute_snapshot(scene->attribution, scene->tick++, scene->views, scene->count);
}

uint64_t scene_total(const struct scene *scene, enum measure measure, const char *stack)
{
    uint32_t wanted = stack ? made_up_stack(scene->profile, stack) : 0;
    uint64_t sum = 0;

    for (guint i = 0; i < scene->profile->totals->len; i++) {
        const struct total *total = &g_array_index(scene->profile->totals, struct total, i);
        const struct context *context = profile_context(scene->profile, total->context);

        if (context->measure == measure && (!stack || context->stack == wanted))
            sum += total->amount;
    }
    return sum;
}
