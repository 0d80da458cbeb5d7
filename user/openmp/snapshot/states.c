/*
 * The stack says whose code a thread is running. That alone makes a task inside a barrier work.
 * Inside the runtime the slot says whether the thread is waiting, and without one the stack does.
 */
#include "openmp/snapshot/attribution.h"

/* Waking the others is part of a barrier, but releasing a lock is not waiting for it. */
static bool stack_shows_wait(const struct thread_view *view)
{
    const struct shape *shape = view->shape;

    if (shape->wait == STATE_WORK || (shape->wait_is_a_guess && !view->team))
        return false;
    if (shape->is_waiting || view->call == CALL_FUTEX_WAIT)
        return true;
    if (view->call == CALL_FUTEX_WAKE)
        return shape->wait == STATE_BARRIER && !shape->is_forking;
    return view->call == CALL_OTHER && shape->leaf == LEAF_RUNTIME && !shape->is_forking;
}

static enum state state_in_runtime(const struct thread_view *view)
{
    const struct table_thread *slot = ompt_slot(view);

    if (view->is_resting && !(view->cpu_flags & (CONTEXT_ON_CPU | CONTEXT_RUNNABLE)))
        return STATE_BLOCKED;
    if (view->memory->is_worker && !view->team)
        return STATE_IDLE;
    if (slot && !view->shape->wait_is_unreported) {
        if (slot->status.state == TABLE_STATE_BARRIER)
            return STATE_BARRIER;
        return slot->status.state == TABLE_STATE_TASKWAIT ? STATE_TASKWAIT : STATE_RUNTIME;
    }
    return stack_shows_wait(view) ? view->shape->wait : STATE_RUNTIME;
}

static enum state state_of_code(const struct thread_view *view)
{
    enum leaf_code leaf = view->shape->leaf;

    /* With its callers cut off, a thread that the program is not known to use may be MPI's own. */
    if (leaf == LEAF_MPI)
        return view->shape->is_complete || view->memory->is_main || thread_is_openmp(view->memory)
                   ? STATE_MPI
                   : STATE_WORK;
    if (view->spin && view->spin != SPIN_LOCK && is_of_another_pool(view))
        return STATE_IDLE;
    /* A contended lock of libc's is held so briefly that handing it over is most of the wait. */
    if (view->spin > SPIN_DELAY ||
        ((view->shape->libc_call || view->shape->awaits_gil) && view->call == CALL_FUTEX_WAKE))
        return STATE_LOCK;
    if (leaf != LEAF_PROGRAM && view->slot && view->slot->status.awaits_lock)
        return STATE_LOCK;
    /* A hidden helper with no task waits for no one. */
    if (leaf == LEAF_RUNTIME && view->memory->is_helper)
        return view->cpu_flags & CONTEXT_ON_CPU ? STATE_RUNTIME : STATE_WORK;
    if (leaf == LEAF_RUNTIME)
        return state_in_runtime(view);
    return stack_shows_wait(view) ? view->shape->wait : STATE_WORK;
}

enum state thread_state(const struct thread_view *view)
{
    enum state state = state_of_code(view);

    if (state_is_wait(state) || view->cpu_flags & CONTEXT_ON_CPU)
        return state;
    if (view->cpu_flags & CONTEXT_RUNNABLE)
        return STATE_PREEMPTED;
    /* The runtime's own locks are its overhead, whether it spins or sleeps on them. */
    return state == STATE_RUNTIME && view->team ? STATE_RUNTIME : STATE_BLOCKED;
}

bool thread_may_involve_bystanders(const struct thread_view *view)
{
    const struct shape *shape = view->shape;

    return shape->wait == STATE_LOCK || view->spin > SPIN_DELAY ||
           (shape->libc_call && view->call == CALL_FUTEX_WAKE) ||
           (view->slot && view->slot->status.awaits_lock) ||
           (shape->worker && !view->memory->is_helper && !view->memory->knows_primary);
}
