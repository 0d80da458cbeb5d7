/*
 * libgomp calls a body through a pointer, from its first frame; it waits in loops with a pause
 * instruction, or in a futex. LLVM's runtime calls a body from __kmp_invoke_microtask. Its barriers
 * poll for tasks and yield, and are rarely caught at a pause, so there the entry point decides.
 */
#include "openmp/stack/runtime_frames.h"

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

static size_t find_symbol(struct runtime_frames frames, const char *symbol)
{
    size_t index = 0;

    while (index < frames.count && !is_named(frames.points[index], symbol))
        index++;
    return index;
}

static bool has_symbol(struct runtime_frames frames, const char *symbol)
{
    return find_symbol(frames, symbol) < frames.count;
}

static bool is_spinning(struct runtime_frames frames)
{
    for (size_t i = 0; i < frames.count; i++) {
        if (frames.points[i]->is_spinning)
            return true;
    }
    return false;
}

bool runtime_frames_is_gnu(struct runtime_frames frames)
{
    return module_runtime(frames.points[0]->location.module) == RUNTIME_GNU;
}

size_t runtime_frames_body_call(struct runtime_frames frames)
{
    /* LLVM's GOMP_parallel does it libgomp's way. */
    if (calls_through_pointer(frames.points[0]) &&
        (runtime_frames_is_gnu(frames) || frames.points[0]->entry_point.kind == ENTRY_FORK))
        return 1;

    size_t invoker = find_symbol(frames, "__kmp_invoke_microtask");
    if (invoker == frames.count || !frames.points[invoker]->has_call)
        return 0;

    /* gcc's bodies are called through a wrapper. */
    const struct code_point *next = invoker + 1 < frames.count ? frames.points[invoker + 1] : NULL;
    bool is_wrapper = next && calls_through_pointer(next) && !next->entry_point.kind;
    return invoker + 1 + is_wrapper;
}

bool runtime_frames_is_hidden_helper(struct runtime_frames frames)
{
    struct runtime_frames before_body = {frames.points,
                                         find_symbol(frames, "__kmp_invoke_microtask")};

    return !runtime_frames_is_gnu(frames) &&
           (has_symbol(before_body, "__kmpc_fork_call") || has_symbol(before_body, "sem_wait"));
}

enum worker_phase runtime_frames_worker_phase(struct runtime_frames frames)
{
    const struct code_point *loop = frames.points[0];

    if (!runtime_frames_is_gnu(frames))
        return WORKER_BETWEEN;
    return loop->has_call && loop->call.follows_indirect ? WORKER_JOINING : WORKER_DOCKED;
}

static bool is_forking(struct runtime_frames frames)
{
    const struct code_point *first = frames.points[0];

    if (runtime_frames_is_gnu(frames))
        return first->entry_point.kind == ENTRY_FORK && !first->call.follows_indirect;
    return has_symbol(frames, "__kmp_fork_call");
}

/* Such as the taskgroup that ends a taskloop. */
static struct entry_point inner_wait(struct runtime_frames frames, struct entry_point outer)
{
    for (size_t i = 0; i < frames.count; i++) {
        struct entry_point inner = frames.points[i]->entry_point;

        if (inner.kind >= ENTRY_LOCK && inner.kind <= ENTRY_BARRIER)
            return inner;
    }
    return outer;
}

static enum state wait_of(enum entry_kind kind)
{
    switch (kind) {
    case ENTRY_OTHER:
    case ENTRY_SERIALIZED:
    case ENTRY_PTHREAD_LOCK:
        return STATE_WORK;
    case ENTRY_LOCK:
    case ENTRY_DOACROSS:
        return STATE_LOCK;
    case ENTRY_DEPEND:
    case ENTRY_TASKWAIT:
        return STATE_TASKWAIT;
    default:
        return STATE_BARRIER;
    }
}

static bool llvm_is_waiting(struct runtime_frames frames, enum entry_kind kind)
{
    switch (kind) {
    case ENTRY_BARRIER:
    case ENTRY_TASKWAIT:
    case ENTRY_DEPEND:
    case ENTRY_DOACROSS:
        return true;
    case ENTRY_REDUCE:
        return frames.count > 1;
    case ENTRY_FORK:
    case ENTRY_JOIN:
        return frames.count >= FRAMES_OF_LLVM_JOIN && !is_forking(frames);
    default:
        return is_spinning(frames);
    }
}

void runtime_frames_describe_leaf(struct runtime_frames frames, struct entry_point entry_point,
                                  struct shape *shape)
{
    if (entry_point.kind <= ENTRY_OTHER)
        entry_point = inner_wait(frames, entry_point);
    shape->leaf = LEAF_RUNTIME;
    shape->wait = wait_of(entry_point.kind);
    shape->lock_kind = entry_point.lock;
    shape->is_forking = entry_point.kind == ENTRY_FORK && is_forking(frames);
    shape->is_waiting = runtime_frames_is_gnu(frames) ? is_spinning(frames)
                                                      : llvm_is_waiting(frames, entry_point.kind);
    shape->wait_is_a_guess = entry_point.kind == ENTRY_NONE;
    /* A thread can have a slot from LLVM's runtime while it waits in libgomp. */
    shape->wait_is_unreported = runtime_frames_is_gnu(frames) || entry_point.kind == ENTRY_DEPEND ||
                                entry_point.kind == ENTRY_DOACROSS;
}

/* LLVM's runtime reaches a team's microtask through the team's function pointer. */
bool runtime_frames_is_serialized(struct runtime_frames frames, size_t body_call)
{
    for (size_t i = 0; i + 1 < body_call; i++) {
        if (calls_through_pointer(frames.points[i]))
            return false;
    }
    return body_call > 1;
}
