/* Matches the threads that wait for a lock with the ones that hold it. */
#include "openmp/snapshot/attribution.h"

bool slot_shows_lock_wait(const struct table_thread *slot)
{
    return slot && slot->status.awaits_lock && slot->awaited.kind > TABLE_LOCK_NONE &&
           slot->awaited.kind <= TABLE_LOCK_SPIN;
}

static struct table_lock awaited_lock(const struct thread_view *waiter)
{
    const struct table_thread *slot = waiter->slot;
    enum table_lock_kind kind = waiter->shape->lock_kind;

    if (slot_shows_lock_wait(slot) && !waiter->shape->awaits_gil)
        return slot->awaited;
    /* Only a mutex has its futex at its own address. */
    return (struct table_lock){
        .kind = kind ? kind : TABLE_LOCK_MUTEX,
        .address = kind == TABLE_LOCK_MUTEX ? waiter->mutex.awaited : 0,
    };
}

/* The owner that a waiter saw as it fell asleep still is, if the owner has not run since. */
static bool owns_mutex(const struct thread_view *thread, const struct thread_view *waiter)
{
    for (uint32_t i = 0; i < thread->mutex.owned_count; i++) {
        if (thread->mutex.owned[i] == waiter->awaited.address)
            return true;
    }
    return waiter->mutex.awaited == waiter->awaited.address &&
           waiter->mutex.owner == thread->memory->own_tid &&
           (waiter->mutex.owner_is_current ||
            (!(thread->cpu_flags & CONTEXT_ON_CPU) && thread->observed_ns <= waiter->observed_ns));
}

bool holds_lock(const struct thread_view *thread, const struct thread_view *waiter,
                const struct table_lock **held)
{
    const struct table_thread *slot = thread->slot;

    *held = NULL;
    if (waiter->shape->awaits_gil)
        return thread->holds_gil && thread != waiter;
    if (!waiter->awaited.address)
        return false;
    for (uint32_t i = 0; slot && i < MIN(slot->status.held_count, TABLE_MAX_HELD); i++) {
        if (slot->held[i].address == waiter->awaited.address) {
            *held = &slot->held[i];
            return true;
        }
    }
    return waiter->awaited.kind == TABLE_LOCK_MUTEX && owns_mutex(thread, waiter);
}

/*
 * A thread that is just getting a mutex owns it too, and libomp reports a request for a nested lock
 * before it sees who holds it. Anything else that is awaited by its holder is awaited for ever.
 */
static bool waits_for_itself(const struct thread_view *waiter, const struct table_lock *held)
{
    if (held)
        return waiter->slot->status.awaits_lock && held->kind != TABLE_LOCK_OMP_NEST;
    return !(waiter->cpu_flags & (CONTEXT_ON_CPU | CONTEXT_RUNNABLE));
}

/*
 * Of several readers, one that waits in turn may lead to a deadlock. Two threads can also list an
 * exclusive lock for a moment, as libomp reports a release after the unlock.
 */
static bool is_best_holder(const struct thread_view *holder, const struct thread_view *waiter)
{
    if (waiter->awaited.kind == TABLE_LOCK_RWLOCK)
        return holder->state == STATE_LOCK;
    return holder->shape->leaf != LEAF_RUNTIME;
}

static bool holds_up(const struct thread_view *thread, const struct thread_view *waiter)
{
    const struct table_lock *held;

    return thread && holds_lock(thread, waiter, &held) &&
           (thread != waiter || waits_for_itself(waiter, held));
}

static const struct thread_view *find_holder(const struct attribution *attribution,
                                             const struct thread_view *waiter)
{
    const struct thread_view *holder = NULL;

    for (size_t i = 0;
         (waiter->awaited.address || waiter->shape->awaits_gil) && i < attribution->count; i++) {
        const struct thread_view *thread = &attribution->views[i];

        if (!holds_up(thread, waiter))
            continue;
        holder = thread;
        if (is_best_holder(holder, waiter))
            break;
    }
    return holder;
}

/* For a lock of which an earlier waiter found no holder. This one may know of another owner. */
static const struct thread_view *find_missed_holder(struct attribution *attribution,
                                                    const struct thread_view *waiter,
                                                    const struct thread_view *earlier)
{
    const struct thread_view *owner =
        view_index_find(&attribution->index, BY_TID, waiter->mutex.owner);

    if (holds_up(earlier, waiter))
        return earlier;
    return holds_up(owner, waiter) ? owner : NULL;
}

void find_lock_holders(struct attribution *attribution)
{
    const struct thread_view *previous = NULL;

    for (size_t i = 0; i < attribution->count; i++) {
        struct thread_view *waiter = &attribution->views[i];

        if (waiter->state != STATE_LOCK)
            continue;
        waiter->awaited = awaited_lock(waiter);
        waiter->lock = attribution->locks.identify(attribution->locks.data, waiter);
        if (!previous || previous->holder == waiter || previous->lock != waiter->lock ||
            previous->awaited.address != waiter->awaited.address)
            waiter->holder = find_holder(attribution, waiter);
        else
            waiter->holder = previous->holder ?: find_missed_holder(attribution, waiter, previous);
        previous = waiter;
    }
}
