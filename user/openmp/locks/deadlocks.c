/*
 * The threads of a snapshot are not seen at quite the same instant, so one snapshot proves nothing.
 * A cycle is a deadlock once every snapshot has shown it for some time, and until it is seen to
 * end.
 */
#include "openmp/locks/deadlocks.h"

#include "openmp/snapshot/attribution.h"
#include "profile/locks.h"

#define CONFIRMING_NS (NS_PER_SECOND / 20)
/* With a busy lock, most ticks can catch every thread spinning for it. */
#define CONFIRMING_SPINNERS_NS NS_PER_SECOND
#define CONFIRMING_TICKS 3
/* As a process is killed, its threads leave their waits one by one. */
#define DYING_NS (NS_PER_SECOND / 2)

struct cycle {
    GArray *steps; /* struct deadlock_step, starting with the lowest thread */
    uint64_t first_tick;
    uint64_t last_tick;
    uint64_t confirming_ns;
    bool is_confirmed;
};

struct deadlock_watch {
    struct profile *profile;
    uint32_t process;
    struct lock_namer locks;
    GArray *cycles;

    /* During a look. */
    uint64_t tick;
    const struct thread_view *views;
    size_t count;
    bool has_changed;
};

static void clear_cycle(void *cycle)
{
    g_array_unref(((struct cycle *)cycle)->steps);
}

struct deadlock_watch *deadlock_watch_new(struct profile *profile, uint32_t process,
                                          const struct lock_namer *locks)
{
    struct deadlock_watch *watch = g_new(struct deadlock_watch, 1);

    *watch = (struct deadlock_watch){profile, process, *locks,
                                     .cycles = g_array_new(FALSE, FALSE, sizeof(struct cycle))};
    g_array_set_clear_func(watch->cycles, clear_cycle);
    return watch;
}

void deadlock_watch_free(struct deadlock_watch *watch)
{
    if (!watch)
        return;
    g_array_unref(watch->cycles);
    g_free(watch);
}

/* A thread that must move before this one can, or NULL. */
static const struct thread_view *blocker_of(const struct deadlock_watch *watch,
                                            const struct thread_view *view)
{
    if (view->state == STATE_LOCK)
        return view->holder;
    for (size_t i = 0; view->state == STATE_BARRIER && view->team && i < watch->count; i++) {
        if (watch->views[i].team == view->team && watch->views[i].holder)
            return &watch->views[i];
    }
    return NULL;
}

static struct deadlock_step step_of(const struct deadlock_watch *watch,
                                    const struct thread_view *view, uint32_t position)
{
    struct deadlock_step step = {position, view->thread, view->lock, view->stack, 0, false};
    const struct table_lock *held = NULL;

    if (view->holder && holds_lock(view->holder, view, &held))
        step.acquired = watch->locks.locate(watch->locks.data, view->holder, view, held);
    return step;
}

/* NULL if one of the waits has a deadline, and so will end the cycle. */
static GArray *steps_through(const struct deadlock_watch *watch, const struct thread_view *member)
{
    const struct thread_view *first = member;

    for (const struct thread_view *view = blocker_of(watch, member); view != member;
         view = blocker_of(watch, view))
        first = view->thread < first->thread ? view : first;

    g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(struct deadlock_step));
    for (const struct thread_view *view = first; view != first || !steps->len;
         view = blocker_of(watch, view)) {
        struct deadlock_step step = step_of(watch, view, steps->len);

        if (view->holder && watch->locks.has_deadline(watch->locks.data, view))
            return NULL;
        g_array_append_val(steps, step);
    }
    return g_steal_pointer(&steps);
}

static const struct deadlock_step *step_at(const GArray *steps, guint index)
{
    return &g_array_index(steps, struct deadlock_step, index);
}

static bool are_same_cycle(const GArray *one, const GArray *other)
{
    for (guint i = 0; i < one->len && i < other->len; i++) {
        if (step_at(one, i)->thread != step_at(other, i)->thread ||
            step_at(one, i)->lock != step_at(other, i)->lock)
            return false;
    }
    return one->len == other->len;
}

static void note_cycle(struct deadlock_watch *watch, GArray *steps, uint64_t confirming_ns)
{
    for (guint i = 0; i < watch->cycles->len; i++) {
        struct cycle *cycle = &g_array_index(watch->cycles, struct cycle, i);

        if (are_same_cycle(cycle->steps, steps)) {
            cycle->last_tick = watch->tick;
            cycle->confirming_ns = confirming_ns;
            return;
        }
    }

    struct cycle cycle = {g_array_ref(steps), watch->tick, watch->tick, confirming_ns, false};
    g_array_append_val(watch->cycles, cycle);
}

/* Each thread has one blocker, so a walk that meets its own trail has found a cycle. */
static void find_cycles(struct deadlock_watch *watch)
{
    g_autofree size_t *walk_of = NULL;

    for (size_t start = 0; start < watch->count; start++) {
        const struct thread_view *view = &watch->views[start];

        if (!view->holder || !state_is_wait(view->holder->state))
            continue;
        if (!walk_of)
            walk_of = g_new0(size_t, watch->count);
        for (; view && !walk_of[view - watch->views]; view = blocker_of(watch, view))
            walk_of[view - watch->views] = start + 1;
        if (!view || walk_of[view - watch->views] != start + 1)
            continue;

        g_autoptr(GArray) steps = steps_through(watch, view);
        if (steps)
            note_cycle(watch, steps, CONFIRMING_NS);
    }
}

/* libgomp does not say which thread has one of these. */
static bool awaits_openmp_lock(const struct thread_view *view)
{
    uint32_t kind = view->awaited.kind;

    return view->state == STATE_LOCK && view->team && !view->holder &&
           (kind == TABLE_LOCK_OMP || kind == TABLE_LOCK_OMP_NEST || kind == TABLE_LOCK_CRITICAL ||
            kind == TABLE_LOCK_ORDERED);
}

/* Any thread may take OpenMP's locks. One that sleeps has none, unless its code shows otherwise. */
static bool outsider_may_release(const struct deadlock_watch *watch,
                                 const struct thread_view *waiter)
{
    for (size_t i = 0; i < watch->count; i++) {
        const struct thread_view *view = &watch->views[i];

        if (thread_is_openmp(view->memory) || view->memory->is_helper || state_is_wait(view->state))
            continue;
        if (view->state != STATE_BLOCKED ||
            watch->locks.locate(watch->locks.data, view, waiter, NULL))
            return true;
    }
    return false;
}

/* If every thread of OpenMP waits, and some for a lock, none is left to release it. */
static void find_stuck_team(struct deadlock_watch *watch)
{
    const struct thread_view *waiter = NULL;
    bool is_asleep = true;

    for (size_t i = 0; i < watch->count; i++) {
        const struct thread_view *view = &watch->views[i];

        if (!thread_is_openmp(view->memory) || view->state == STATE_IDLE)
            continue;
        if (view->state != STATE_BARRIER && !awaits_openmp_lock(view))
            return;
        waiter = view->state == STATE_LOCK ? view : waiter;
        is_asleep &= !(view->cpu_flags & (CONTEXT_ON_CPU | CONTEXT_RUNNABLE));
        if (view->cpu_flags & CONTEXT_STOPPED)
            return;
    }
    if (!waiter || outsider_may_release(watch, waiter))
        return;

    g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(struct deadlock_step));
    for (size_t i = 0; i < watch->count; i++) {
        const struct thread_view *view = &watch->views[i];
        struct deadlock_step step = {steps->len, view->thread, view->lock, view->stack, 0, true};

        if (view->team)
            g_array_append_val(steps, step);
    }
    note_cycle(watch, steps, is_asleep ? CONFIRMING_NS : CONFIRMING_SPINNERS_NS);
}

static bool runs_program_again(const struct deadlock_watch *watch, const struct cycle *cycle)
{
    for (size_t i = 0; i < watch->count; i++) {
        const struct thread_view *view = &watch->views[i];

        if (view->state != STATE_WORK || view->cpu_flags & CONTEXT_IN_KERNEL)
            continue;
        for (guint step = 0; step < cycle->steps->len; step++) {
            if (step_at(cycle->steps, step)->thread == view->thread)
                return true;
        }
    }
    return false;
}

/* Returns whether to keep it. */
static bool judge_cycle(struct deadlock_watch *watch, struct cycle *cycle)
{
    uint64_t period_ns = recording_period_ns(&watch->profile->recording);
    uint64_t ticks_seen = cycle->last_tick - cycle->first_tick + 1;

    if (cycle->last_tick != watch->tick) {
        bool stays = cycle->is_confirmed && !runs_program_again(watch, cycle) &&
                     (watch->tick - cycle->last_tick) * period_ns < DYING_NS;

        watch->has_changed |= cycle->is_confirmed && !stays;
        return stays;
    }
    if (!cycle->is_confirmed && ticks_seen >= CONFIRMING_TICKS &&
        ticks_seen * period_ns >= cycle->confirming_ns)
        cycle->is_confirmed = watch->has_changed = true;
    return true;
}

static void publish(const struct deadlock_watch *watch)
{
    GArray *steps = profile_deadlock_steps(watch->profile);

    for (guint i = steps->len; i-- > 0;) {
        if (profile_thread(watch->profile, step_at(steps, i)->thread)->process == watch->process)
            g_array_remove_index(steps, i);
    }
    for (guint i = 0; i < watch->cycles->len; i++) {
        const struct cycle *cycle = &g_array_index(watch->cycles, struct cycle, i);

        if (cycle->is_confirmed)
            g_array_append_vals(steps, cycle->steps->data, cycle->steps->len);
    }
}

void deadlock_watch_look(struct deadlock_watch *watch, uint64_t tick,
                         const struct thread_view *views, size_t count)
{
    watch->tick = tick;
    watch->views = views;
    watch->count = count;
    watch->has_changed = false;
    find_cycles(watch);
    find_stuck_team(watch);
    for (guint i = watch->cycles->len; i-- > 0;) {
        if (!judge_cycle(watch, &g_array_index(watch->cycles, struct cycle, i)))
            g_array_remove_index(watch->cycles, i);
    }
    if (watch->has_changed)
        publish(watch);
}
