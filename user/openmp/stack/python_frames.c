/*
 * Each call of the interpreter's loop runs a group of Python frames, which starts with an entry. So
 * the loop's frames on the native stack and the groups are paired off, from the root if both reach
 * it. The innermost call may have no group yet.
 */
#include "openmp/stack/python_frames.h"

#include "profile/place.h"

static bool is_comprehension(const char *name)
{
    return g_str_has_suffix(name, "<listcomp>") || g_str_has_suffix(name, "<dictcomp>") ||
           g_str_has_suffix(name, "<setcomp>");
}

static struct frame frame_of(struct profile *profile, const struct python_frame *python)
{
    const struct python_function *function = python->function;

    if (!*function->frame)
        *function->frame = profile_intern_frame(
            profile, &(struct frame){
                         .function = profile_intern_string(profile, function->name),
                         .file = profile_intern_string(profile, function->file),
                         .function_line = function->first_line,
                         .is_python = true,
                         .is_installed = path_is_installed(function->file),
                     });

    struct frame frame = *profile_frame(profile, *function->frame);
    frame.line = python->line;
    return frame;
}

static void push_frame(struct parser *parser, const struct python_frame *python)
{
    struct python_cursor *cursor = &parser->python;

    if (!python->function->name) {
        parser_push(parser, profile_intern_marker(parser->profile, "[python]"));
        cursor->last_frame = 0;
        return;
    }
    if (!python->function->first_line)
        return;

    struct frame frame = frame_of(parser->profile, python);
    /* From 3.12 on, Python itself makes a comprehension a part of its function. */
    if (cursor->last_frame && is_comprehension(python->function->name)) {
        frame = *profile_frame(parser->profile, cursor->last_frame);
        frame.line = python->line;
        g_array_index(parser->frames, uint32_t, cursor->last_index) =
            code_points_hidden(parser->code_points, cursor->last_frame);
    }
    cursor->last_frame = profile_intern_frame(parser->profile, &frame);
    cursor->last_index = parser->frames->len;
    cursor->generated_caller = 0;
    parser_push(parser, cursor->last_frame);
}

static void push_group(struct parser *parser)
{
    struct python_cursor *cursor = &parser->python;
    const struct python_stack *stack = cursor->stack;

    for (uint32_t first = cursor->next;
         cursor->next < stack->depth &&
         (cursor->next == first || !stack->frames[cursor->next].is_entry);)
        push_frame(parser, &stack->frames[cursor->next++]);
}

void python_frames_begin(struct parser *parser, const struct python_stack *stack)
{
    const struct python *python = parser->image->python;
    struct python_cursor *cursor = &parser->python;
    uint32_t groups = 0;

    for (size_t i = 0; stack && python && i < parser->count; i++)
        cursor->calls_left += python_evaluates_at(python, parser->points[i]->location);
    if (!stack || !cursor->calls_left || !stack->depth)
        return;
    cursor->stack = stack;
    for (uint32_t i = 0; i < stack->depth; i++)
        groups += i == 0 || stack->frames[i].is_entry;
    cursor->last_calls = stack->lacks_callers ? groups : cursor->calls_left;
    if (stack->lacks_callers)
        parser_push(parser, profile_intern_marker(parser->profile, "[more python frames]"));
    for (; !parser->result.shape.is_complete && groups > cursor->calls_left; groups--)
        push_group(parser);
}

bool python_frames_push(struct parser *parser, const struct code_point *point)
{
    const struct python *python = parser->image->python;
    struct python_cursor *cursor = &parser->python;
    bool is_in_team = parser->result.shape.worker || parser->opened->len;

    /* As Python starts and ends, its own functions are all that there is to show. */
    if (!python_is_readable(python) || !(cursor->stack || is_in_team) ||
        !python_owns(python, point->location))
        return false;
    for (uint32_t i = 0; i < point->frame_count; i++)
        parser_push(parser, code_points_hidden(parser->code_points, point->frames[i]));
    if (!cursor->stack || !python_evaluates_at(python, point->location) ||
        cursor->calls_left-- > cursor->last_calls)
        return true;
    do
        push_group(parser);
    while (!cursor->calls_left && cursor->next < cursor->stack->depth);
    return true;
}

/* On Linux, Python's other locks are semaphores. */
bool python_frames_await_gil(const struct parser *parser, size_t first)
{
    const struct python *python = parser->image->python;
    const struct code_point *caller = first ? parser->points[first - 1] : NULL;

    if (!python || !caller || caller->location.module != python->module ||
        !strstr(module_name(python->module), "python"))
        return false;

    const char *callee = caller->has_call && caller->call.callee ? caller->call.callee : "";
    return g_str_has_prefix(callee, "pthread_cond_") || g_str_has_prefix(callee, "pthread_mutex_");
}
