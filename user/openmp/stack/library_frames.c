#include "openmp/stack/library_frames.h"

#include "openmp/stack/libc_locks.h"
#include "openmp/stack/mpi_calls.h"
#include "openmp/stack/python_frames.h"
#include "profile/place.h"

/* One of the program's own files again, as for a reduction's operator; or a signal's handler. */
static bool is_called_back(const struct parser *parser, size_t first, size_t index)
{
    const struct module *module = parser->points[index]->location.module;

    for (size_t i = 0; i < first && module != parser->points[first]->location.module; i++) {
        if (parser->points[i]->role == CODE_PROGRAM && parser->points[i]->location.module == module)
            return true;
    }
    return parser->points[index - 1]->location.interrupted;
}

void library_skip(struct parser *parser, size_t first)
{
    size_t end = first + 1;

    while (end < parser->count && !is_called_back(parser, first, end))
        end++;
    parser_push_hidden(parser, end);
    parser->result.hides_kernel = end == parser->count;
}

/* The library also runs by itself: in constructors, in threads of its own, and in the launcher. */
static bool is_programs_call(const struct parser *parser, size_t first, uint32_t call)
{
    if (!call)
        return !parser->result.shape.is_complete && first == 0 && parser->image->rank != UNKNOWN;
    return place_is_mpi_wait(parser->profile, call) &&
           (first == 0 || parser->points[first - 1]->role != CODE_SYSTEM);
}

void library_parse_mpi_call(struct parser *parser)
{
    size_t first = parser->next;
    struct mpi_call call =
        mpi_call_at(parser->code_points, parser->image, parser->points, first, parser->count);

    parser_push_jumps(parser, &call.entry);
    if (call.frame)
        parser_push(parser, call.frame);
    else
        parser_push_point(parser, parser->points[parser->next++]);
    library_skip(parser, first);
    if (parser->next == parser->count && is_programs_call(parser, first, call.frame))
        parser->result.shape.leaf = LEAF_MPI;
}

void library_describe_leaf(struct parser *parser)
{
    struct shape *shape = &parser->result.shape;
    size_t first = parser->count;
    struct runtime_call entry = {0};

    while (first > 0 && (parser->points[first - 1]->role == CODE_SYSTEM ||
                         parser->points[first - 1]->role == CODE_SHIM))
        first--;
    if (first == parser->count || shape->leaf == LEAF_MPI)
        return;
    shape->leaf = LEAF_SYSTEM;
    if (python_frames_await_gil(parser, first)) {
        shape->awaits_gil = true;
        shape->wait = STATE_LOCK;
        return;
    }
    libc_describe_leaf(parser, first);
    if (first > 0)
        entry = runtime_call_from(parser->image, parser->points[first - 1], ENTRY_PTHREAD_LOCK);

    /* A condition variable's or a join's futex is no lock, whatever else the caller jumps to. */
    const struct code_point *called = parser->points[first];
    if (called->symbol && entry.jump_count > 0)
        entry.entry_point = called->entry_point;
    for (size_t i = first; i < parser->count && entry.entry_point.kind != ENTRY_PTHREAD_LOCK; i++)
        entry = (struct runtime_call){.entry_point = parser->points[i]->entry_point};
    if (entry.entry_point.kind != ENTRY_PTHREAD_LOCK)
        return;
    shape->wait = STATE_LOCK;
    shape->lock_kind = entry.entry_point.lock;
    shape->is_waiting |= parser->points[parser->count - 1]->is_spinning;
    parser->result.lock_module = entry.module;
    parser->result.lock_address = entry.call.lock;
}
