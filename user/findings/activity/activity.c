#include "findings/activity/activity.h"

#include <string.h>

#include "findings/activity/kernel_work.h"
#include "findings/activity/shared_work.h"
#include "profile/place.h"
#include "query/tally.h"

struct activities {
    struct profile *profile;
    const struct lock_groups *locks;
    struct shared_work *sharing;
    GHashTable *wrappers; /* the names of the system's functions that make system calls */
    GHashTable *known;    /* struct context -> struct activity, as ranks share their contexts */
    /* By the line that makes the call. */
    struct tally *asleep;
    struct tally *in_kernel;
};

static void note_call(struct activities *activities, const struct context *context, uint64_t ns)
{
    static const char *const call_words[] = {"sys_", NULL};
    const struct profile *profile = activities->profile;
    uint32_t stack = context->stack;

    if (context->state == STATE_BLOCKED && context->measure == MEASURE_TIME)
        tally_add(activities->asleep, place_of_stack(profile, stack), ns);
    if (context->state != STATE_WORK || context->measure != MEASURE_TIME ||
        !(context->flags & CONTEXT_IN_KERNEL) ||
        kernel_work_of(profile, stack) != KERNEL_SYSTEM_CALL)
        return;
    tally_add(activities->in_kernel, place_of_stack(profile, stack), ns);
    while (stack && stack_leaf(profile, stack)->origin == ORIGIN_KERNEL)
        stack = profile_stack(profile, stack)->parent;
    if (stack != context->stack && stack_leaf(profile, stack)->origin == ORIGIN_SYSTEM &&
        place_calls_any(profile, context->stack, call_words))
        g_hash_table_add(activities->wrappers,
                         GUINT_TO_POINTER(stack_leaf(profile, stack)->function));
}

struct activities *activities_new(const struct selection *selection,
                                  const struct lock_groups *locks)
{
    struct activities *activities = g_new(struct activities, 1);

    *activities = (struct activities){selection->profile,
                                      locks,
                                      shared_work_new(selection->profile),
                                      g_hash_table_new(NULL, NULL),
                                      g_hash_table_new_full(NULL, NULL, NULL, g_free),
                                      tally_new(),
                                      tally_new()};
    for (guint i = 0; i < selection->totals->len; i++)
        note_call(activities,
                  profile_context(selection->profile, selection_total(selection, i)->context),
                  selection_total(selection, i)->amount);
    return activities;
}

void activities_free(struct activities *activities)
{
    shared_work_free(activities->sharing);
    g_hash_table_unref(activities->wrappers);
    g_hash_table_unref(activities->known);
    tally_free(activities->asleep);
    tally_free(activities->in_kernel);
    g_free(activities);
}

bool place_frees_memory(const struct profile *profile, uint32_t stack)
{
    static const char *const words[] = {"free", "operator delete", NULL};

    return place_calls_any(profile, stack, words);
}

static bool is_in_allocator(const struct profile *profile, uint32_t stack)
{
    static const char *const words[] = {"malloc",        "calloc",       "realloc", "memalign",
                                        "aligned_alloc", "operator new", NULL};

    return place_calls_any(profile, stack, words) || place_frees_memory(profile, stack);
}

/*
 * A stripped loader has no names for its descriptors. They are the only functions of its own that
 * a program calls and that call nothing.
 */
static bool looks_up_tls(const struct profile *profile, uint32_t stack)
{
    static const char *const words[] = {"__tls_get_addr", "_dl_tlsdesc", NULL};
    const struct stack *leaf = profile_stack(profile, stack);
    const char *function = place_function(profile, leaf->frame);
    const struct frame *caller = stack_leaf(profile, leaf->parent);

    return place_calls_any(profile, stack, words) ||
           (g_str_has_prefix(function, "ld-") && strstr(function, "+0x") && leaf->parent &&
            caller->kind != FRAME_MARKER && caller->origin == ORIGIN_PROGRAM);
}

/* The compiler puts the atomic updates that combine a reduction on the line of its directive. */
static bool is_reduction(const struct profile *profile, const struct context *context,
                         uint32_t place)
{
    const struct frame *access = profile_frame(profile, place);
    const struct frame *region = profile_frame(profile, context->region);

    return access->line && access->kind == FRAME_REGION && access->file == region->file &&
           (access->line == region->pragma_line ||
            access->line == profile_frame(profile, context->construct)->pragma_line);
}

static struct activity lost_to(enum cause cause)
{
    return (struct activity){cause, 1, 0};
}

/* A call that both sleeps and keeps the kernel busy has one fix, and goes by what it does more. */
static struct activity system_call(const struct activities *activities, uint32_t stack)
{
    uint32_t line = place_of_stack(activities->profile, stack);

    return lost_to(tally_get(activities->asleep, line) >=
                           MAX(tally_get(activities->in_kernel, line), 1)
                       ? CAUSE_BLOCKED
                       : CAUSE_SYSTEM_CALLS);
}

static struct activity work_activity(const struct activities *activities,
                                     const struct context *context)
{
    const struct profile *profile = activities->profile;
    const struct frame *leaf = stack_leaf(profile, context->stack);
    struct activity sharing = {CAUSE_SHARING, 0, 0};

    /* Such as a constructor of the library: it is not the user's to parallelise. */
    if (!context->region && place_mpi_call(profile, context->stack))
        return lost_to(CAUSE_MPI_CALL);
    if (context->flags & CONTEXT_IN_KERNEL) {
        enum kernel_work work = kernel_work_of(profile, context->stack);

        if (work != KERNEL_INTERRUPT)
            return work == KERNEL_MEMORY ? lost_to(CAUSE_FIRST_TOUCH)
                                         : system_call(activities, context->stack);
    }
    /* A wrapper goes when its call does, and the way back from the kernel is sampled in it. */
    if (g_hash_table_contains(activities->wrappers, GUINT_TO_POINTER(leaf->function)))
        return system_call(activities, context->stack);
    if (!leaf->hidden && is_in_allocator(profile, context->stack))
        return lost_to(CAUSE_ALLOCATION);
    if (!leaf->hidden && looks_up_tls(profile, context->stack))
        return lost_to(CAUSE_TLS);
    sharing.part = shared_work_part(activities->sharing, context->stack, &sharing.subject);
    if (is_reduction(profile, context, sharing.subject))
        return (struct activity){CAUSE_BARRIERS, sharing.part, 0};
    return sharing.part > 0 ? sharing : (struct activity){0};
}

bool place_handles_tasks(const struct profile *profile, uint32_t stack)
{
    static const char *const words[] = {"GOMP_task",     "__kmpc_omp_task", "__kmpc_taskloop",
                                        "execute_tasks", "handle_tasks",    NULL};

    return place_is_in_task(profile, stack) || place_calls_any(profile, stack, words);
}

static bool is_handing_out(const struct profile *profile, const struct context *context)
{
    return profile_frame(profile, context->construct)->schedule > SCHEDULE_STATIC ||
           place_handles_tasks(profile, context->stack);
}

static struct activity find_activity(const struct activities *activities,
                                     const struct context *context)
{
    const struct profile *profile = activities->profile;
    enum state state = context->measure == MEASURE_BLAME ? context->cause_state : context->state;

    if (context->flags & CONTEXT_STOPPED)
        return lost_to(CAUSE_STOPPED);
    if (state == STATE_MPI)
        return lost_to(CAUSE_LATE_RANK);
    if (context->flags & CONTEXT_MAYBE_PARALLEL)
        return lost_to(CAUSE_UNKNOWN);
    if (state == STATE_PREEMPTED)
        return lost_to(CAUSE_UNEXPLAINED);
    /* A sleep in hidden frames is such as the runtime joining its workers. */
    if (state == STATE_BLOCKED && stack_leaf(profile, context->stack)->hidden &&
        !place_mpi_call(profile, context->stack))
        return lost_to(CAUSE_FORKS);
    if (state == STATE_BLOCKED)
        return system_call(activities, context->stack);
    if (state == STATE_LOCK)
        return (struct activity){CAUSE_LOCK, 1, lock_group_of(activities->locks, context->lock)};
    if (place_calls_lock(profile, context->stack))
        return (struct activity){CAUSE_LOCK, 1,
                                 lock_group_awaited_at(activities->locks, context->stack)};
    if (state == STATE_WORK)
        return work_activity(activities, context);
    if (!context->region)
        return lost_to(CAUSE_FORKS);
    return lost_to(is_handing_out(profile, context) ? CAUSE_DISPATCH : CAUSE_BARRIERS);
}

struct activity activity_of(const struct activities *activities, const struct context *context)
{
    struct activity *activity = g_hash_table_lookup(activities->known, context);

    if (!activity) {
        activity = g_new(struct activity, 1);
        *activity = find_activity(activities, context);
        g_hash_table_insert(activities->known, (void *)context, activity);
    }
    return *activity;
}
