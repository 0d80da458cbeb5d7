/*
 * libgomp calls a body through a pointer, from its first frame; it waits in loops with a pause
 * instruction, or in a futex. LLVM's runtime calls a body from __kmp_invoke_microtask. Its barriers
 * poll for tasks and yield, and are rarely caught at a pause, so there the entry point decides.
 */
#include "collect/runtime_frames.h"

/* An entry point, the function that runs the barrier, and the one that waits. */
#define FRAMES_OF_LLVM_JOIN 3

static bool calls_through_pointer(const struct code_point *point)
{
    return point->role == CODE_RUNTIME && point->has_call && point->call.indirect;
}

static bool is_named(const struct code_point *point, const char *symbol)
{
    return point->symbol && strcmp(point->symbol, symbol) == 0;
}

static size_t find_symbol(struct run run, const char *symbol)
{
    size_t index = 0;

    while (index < run.count && !is_named(run.points[index], symbol))
        index++;
    return index;
}

static bool has_symbol(struct run run, const char *symbol)
{
    return find_symbol(run, symbol) < run.count;
}

static bool is_spinning(struct run run)
{
    for (size_t i = 0; i < run.count; i++) {
        if (run.points[i]->is_spinning)
            return true;
    }
    return false;
}

bool run_is_gnu(struct run run)
{
    return module_runtime(run.points[0]->location.module) == RUNTIME_GNU;
}

size_t run_body_call(struct run run)
{
    /* LLVM's GOMP_parallel does it libgomp's way. */
    if (calls_through_pointer(run.points[0]) &&
        (run_is_gnu(run) || run.points[0]->construct.kind == CONSTRUCT_FORK))
        return 1;

    size_t invoker = find_symbol(run, "__kmp_invoke_microtask");
    if (invoker == run.count || !run.points[invoker]->has_call)
        return 0;

    /* gcc's bodies are called through a wrapper. */
    const struct code_point *next = invoker + 1 < run.count ? run.points[invoker + 1] : NULL;
    bool is_wrapper = next && calls_through_pointer(next) && !next->construct.kind;
    return invoker + 1 + is_wrapper;
}

bool run_is_hidden_helper(struct run run)
{
    struct run before_body = {run.points, find_symbol(run, "__kmp_invoke_microtask")};

    return !run_is_gnu(run) &&
           (has_symbol(before_body, "__kmpc_fork_call") || has_symbol(before_body, "sem_wait"));
}

enum worker_phase run_worker_phase(struct run run)
{
    const struct code_point *loop = run.points[0];

    if (!run_is_gnu(run))
        return WORKER_BETWEEN;
    return loop->has_call && loop->call.follows_indirect ? WORKER_JOINING : WORKER_DOCKED;
}

static bool is_forking(struct run run)
{
    const struct code_point *first = run.points[0];

    if (run_is_gnu(run))
        return first->construct.kind == CONSTRUCT_FORK && !first->call.follows_indirect;
    return has_symbol(run, "__kmp_fork_call");
}

/* Such as the taskgroup that ends a taskloop. */
static struct construct inner_wait(struct run run, struct construct outer)
{
    for (size_t i = 0; i < run.count; i++) {
        struct construct inner = run.points[i]->construct;

        if (inner.kind >= CONSTRUCT_LOCK && inner.kind <= CONSTRUCT_BARRIER)
            return inner;
    }
    return outer;
}

static enum state wait_of(enum construct_kind kind)
{
    switch (kind) {
    case CONSTRUCT_OTHER:
    case CONSTRUCT_SERIALIZED:
    case CONSTRUCT_PTHREAD_LOCK:
        return STATE_WORK;
    case CONSTRUCT_LOCK:
    case CONSTRUCT_DOACROSS:
        return STATE_LOCK;
    case CONSTRUCT_DEPEND:
    case CONSTRUCT_TASKWAIT:
        return STATE_TASKWAIT;
    default:
        return STATE_BARRIER;
    }
}

static bool llvm_is_waiting(struct run run, enum construct_kind kind)
{
    switch (kind) {
    case CONSTRUCT_BARRIER:
    case CONSTRUCT_TASKWAIT:
    case CONSTRUCT_DEPEND:
    case CONSTRUCT_DOACROSS:
        return true;
    case CONSTRUCT_REDUCE:
        return run.count > 1;
    case CONSTRUCT_FORK:
    case CONSTRUCT_JOIN:
        return run.count >= FRAMES_OF_LLVM_JOIN && !is_forking(run);
    default:
        return is_spinning(run);
    }
}

void run_describe_leaf(struct run run, struct construct construct, struct shape *shape)
{
    if (construct.kind <= CONSTRUCT_OTHER)
        construct = inner_wait(run, construct);
    shape->leaf = LEAF_RUNTIME;
    shape->wait = wait_of(construct.kind);
    shape->lock_kind = construct.lock;
    shape->is_forking = construct.kind == CONSTRUCT_FORK && is_forking(run);
    shape->is_waiting = run_is_gnu(run) ? is_spinning(run) : llvm_is_waiting(run, construct.kind);
    shape->wait_is_a_guess = construct.kind == CONSTRUCT_NONE;
    /* A thread can have a slot from LLVM's runtime while it waits in libgomp. */
    shape->wait_is_unreported = run_is_gnu(run) || construct.kind == CONSTRUCT_DEPEND ||
                                construct.kind == CONSTRUCT_DOACROSS;
}

/* LLVM's runtime reaches a team's microtask through the team's function pointer. */
bool run_is_serialized(struct run run, size_t body_call)
{
    for (size_t i = 0; i + 1 < body_call; i++) {
        if (calls_through_pointer(run.points[i]))
            return false;
    }
    return body_call > 1;
}
