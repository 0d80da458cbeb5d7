/*
 * A stack alternates between the program's frames and runs of the runtime's. Each run starts at an
 * entry point, or at a worker's root, and ends at the leaf or where it calls the program back.
 * Tail calls remove frames on both sides of a run; those of regions, and of the functions that
 * jumped into the runtime, are put back.
 */
#include "openmp/stack/classify.h"

#include "openmp/stack/library_frames.h"
#include "openmp/stack/python_frames.h"
#include "openmp/stack/runtime_frames.h"
#include "openmp/stack/spin_waits.h"

/* clone and start_thread, and at times a preloaded library's wrapper. */
#define THREAD_ROOT_FRAMES 2

static size_t end_of_run(const struct parser *parser)
{
    for (size_t i = parser->next + 1; i < parser->count; i++) {
        const struct code_point *caller = parser->points[i - 1];
        enum code_role role = parser->points[i]->role;
        bool is_callback =
            caller->role == CODE_RUNTIME && caller->has_call && caller->call.indirect;

        if (caller->location.interrupted ||
            (is_callback && role != CODE_RUNTIME && role != CODE_SHIM))
            return i;
    }
    return parser->count;
}

/* Puts in the frame of the body that the runtime called, which may have jumped to this point. */
static uint32_t push_called_body(struct parser *parser, enum body_kind kind)
{
    const struct code_point *point = parser->points[parser->next];
    struct module *module = point->location.module;
    const struct body *body = point->body;
    uint64_t start;
    uint64_t end;

    if (!body && point->role == CODE_PROGRAM && module &&
        module_function(module, point->location.address - !point->location.interrupted, &start,
                        &end)) {
        body = symbols_body_jumping_to(module, start, kind);
        if (!body && (body = symbols_assume_body(module, start, kind)))
            parser->next++;
    }
    if (!body || body->kind != kind)
        return UNNAMED_REGION;

    uint32_t frame = code_points_body_frame(parser->code_points, module, body);
    parser_push(parser, frame);
    return frame;
}

/* The frame of a region whose body was called by the frame before the next. Returns the region. */
static uint32_t push_region(struct parser *parser, uint32_t forked, bool is_workers)
{
    const struct code_point *point = parser->points[parser->next];
    bool is_own_body = point->body && point->body->kind == BODY_PARALLEL;

    /* A worker's team knows better than a guess does. */
    if (is_own_body || (!forked && !is_workers && point->role == CODE_PROGRAM)) {
        uint32_t region = push_called_body(parser, BODY_PARALLEL);

        if (region != UNNAMED_REGION)
            return region;
    }
    parser_push(parser, forked);
    return forked;
}

static void describe_leaf(struct parser *parser, struct runtime_frames run,
                          const struct runtime_call *entry)
{
    struct shape *shape = &parser->result.shape;

    runtime_frames_describe_leaf(run, entry->entry_point, shape);
    shape->hides_fork |= shape->wait_is_a_guess && parser->opened->len == 0;
    parser->result.lock_module = entry->module;
    parser->result.lock_address = entry->call.lock;
}

/* The rest of a run, which calls no region's body. */
static void finish_run(struct parser *parser, size_t end, const struct runtime_call *entry)
{
    struct runtime_frames run = {parser->points + parser->next, end - parser->next};
    const struct code_point *last = parser->points[end - 1];

    parser_push_hidden(parser, end);
    if (end == parser->count)
        describe_leaf(parser, run, entry);
    else if (!last->location.interrupted && entry->entry_point.kind != ENTRY_REDUCE)
        push_called_body(parser, BODY_TASK);
}

/* What a body that has left the stack jumped to. */
static struct runtime_call entry_after_body(const struct parser *parser,
                                            const struct runtime_call *fork)
{
    enum entry_kind expected = parser->points[parser->next]->entry_point.kind;
    struct runtime_call entry = {0};

    if (fork->call.body && fork->call.body->address)
        entry =
            runtime_call_through(parser->image, fork->module, fork->call.body->address, expected);
    return entry;
}

/* Returns whether the run goes on with another entry, made by the body's tail call. */
static bool parse_body_call(struct parser *parser, size_t length, size_t end, uint32_t *region,
                            bool is_workers)
{
    parser_push_hidden(parser, parser->next + length);
    if (parser->next == parser->count)
        return false;

    bool goes_on = parser->next < end;
    *region = push_region(parser, *region, is_workers);
    return goes_on;
}

static void parse_run(struct parser *parser, struct runtime_call entry)
{
    size_t end = end_of_run(parser);

    for (;;) {
        struct runtime_frames run = {parser->points + parser->next, end - parser->next};

        if (!entry.entry_point.kind)
            entry.entry_point = run.points[0]->entry_point;
        parser_push_jumps(parser, &entry);
        if (entry.entry_point.kind < ENTRY_JOIN) {
            finish_run(parser, end, &entry);
            return;
        }

        const struct body *body = entry.call.body;
        bool runs_in_turn =
            runtime_frames_is_gnu(run) && !g_strcmp0(entry.call.callee, "GOMP_teams_reg");
        size_t body_call = runtime_frames_body_call(run);
        uint32_t region =
            body ? code_points_body_frame(parser->code_points, entry.module, body) : 0;

        if (region)
            parser_mend_fork_site(parser, &entry, region);

        struct opened_region *opened =
            parser_open_region(parser, region, runs_in_turn ? 1 : entry.call.team_size);
        parser->result.shape.last_constructs =
            code_points_last_constructs(parser->code_points, entry.module, body);
        if (!body_call) {
            parser_push(parser, opened->region);
            finish_run(parser, end, &entry);
            return;
        }
        if (runtime_frames_is_serialized(run, body_call))
            opened->team_size = 1;
        if (!parse_body_call(parser, body_call, end, &opened->region, false))
            return;
        entry = entry_after_body(parser, &entry);
    }
}

static uint32_t region_jumping_to(struct parser *parser, const struct code_point *point)
{
    struct module *module = point->location.module;
    uint64_t start;
    uint64_t end;
    const struct body *body =
        point->role == CODE_PROGRAM && module &&
                module_function(module, point->location.address - !point->location.interrupted,
                                &start, &end)
            ? symbols_body_jumping_to(module, start, BODY_PARALLEL)
            : NULL;

    return body ? code_points_body_frame(parser->code_points, module, body) : 0;
}

static void parse_worker_root(struct parser *parser)
{
    struct shape *shape = &parser->result.shape;
    size_t end = end_of_run(parser);
    struct runtime_frames run = {parser->points + parser->next, end - parser->next};
    bool is_helper = runtime_frames_is_hidden_helper(run);
    size_t body_call = is_helper ? 0 : runtime_frames_body_call(run);

    if (body_call) {
        const struct code_point *called = parser->next + body_call < parser->count
                                              ? parser->points[parser->next + body_call]
                                              : NULL;

        shape->worker = WORKER_IN_REGION;
        if (called && !called->body && parser->profile->recording.sampler == SAMPLER_PERF)
            shape->jumping_region = region_jumping_to(parser, called);
        if (parse_body_call(parser, body_call, end, &shape->joined_region, true))
            parse_run(parser, (struct runtime_call){0});
        return;
    }
    if (is_helper)
        shape->worker = WORKER_HELPER;
    else if (end < parser->count && !parser->points[end - 1]->location.interrupted)
        shape->worker = WORKER_IN_REGION;
    else
        shape->worker = runtime_frames_worker_phase(run);
    parser_push(parser, UNNAMED_REGION);
    finish_run(parser, end, &(struct runtime_call){.entry_point = {ENTRY_JOIN, TABLE_LOCK_NONE}});
}

/* The index of the runtime's thread function, or 0 if this is no worker's stack. */
static size_t find_worker_root(const struct parser *parser)
{
    size_t root = 0;

    while (root < parser->count && parser->points[root]->role != CODE_RUNTIME)
        root++;
    if (root == 0 || root == parser->count || parser->points[root]->entry_point.kind)
        return 0;

    const struct code_point *caller = parser->points[root - 1];
    size_t limit = THREAD_ROOT_FRAMES + (caller->role != CODE_SYSTEM);
    return root <= limit && caller->has_call && caller->call.indirect ? root : 0;
}

static struct runtime_call entry_of_run(const struct parser *parser)
{
    size_t caller = parser->next;

    if (caller == 0)
        return (struct runtime_call){0};
    return runtime_call_from(parser->image, parser->points[caller - 1],
                             parser->points[parser->next]->entry_point.kind);
}

/* That is the program's work, and no overhead of OpenMP's. */
static bool reads_the_clock(const struct code_point *point)
{
    return point->symbol && g_str_has_prefix(point->symbol, "omp_get_wtime");
}

/* A walk can end at an address that no call returns to, such as the bottom of a coroutine's stack.
 */
static bool is_return_address(const struct code_point *point)
{
    return point->has_call || point->location.interrupted || !point->location.module;
}

static bool wraps_runtime(const struct code_point *point)
{
    enum entry_kind kind = point->entry_point.kind;

    return point->role == CODE_SHIM && kind != ENTRY_NONE && kind != ENTRY_PTHREAD_LOCK;
}

/* The kernel makes a handler return to a stub in libc, which has no name. */
static void parse_signal_frame(struct parser *parser)
{
    parser_push(parser, profile_intern_marker(parser->profile, "[signal]"));
    parser->next++;
}

static void parse_program_point(struct parser *parser)
{
    const struct code_point *point = parser->points[parser->next++];

    if (!point->location.module) {
        parser_push_generated(parser, point);
        return;
    }
    if (python_frames_push(parser, point)) {
        parser->result.shape.is_interpreting = parser->next == parser->count;
        return;
    }
    parser_push_point(parser, point);
    parser_push_called_body(parser, point);
}

static const struct module *outermost_runtime(const struct parser *parser)
{
    for (size_t i = 0; i < parser->count; i++) {
        if (parser->points[i]->role == CODE_RUNTIME)
            return parser->points[i]->location.module;
    }
    return NULL;
}

static void parse(struct parser *parser, const struct python_stack *python, bool is_main_thread)
{
    struct shape *shape = &parser->result.shape;

    if (!shape->is_complete) {
        parser_push(parser, profile_intern_marker(parser->profile, MARKER_TRUNCATED));
        parser->next = parser->count > 0 && !is_return_address(parser->points[0]);
    } else if (!is_main_thread && (parser->next = find_worker_root(parser))) {
        parse_worker_root(parser);
    }
    python_frames_begin(parser, python);
    while (parser->next < parser->count) {
        const struct code_point *point = parser->points[parser->next];

        if (parser->next > 0 && parser->points[parser->next - 1]->location.interrupted)
            parse_signal_frame(parser);
        else if (point->role == CODE_MPI)
            library_parse_mpi_call(parser);
        else if (point->role == CODE_RUNTIME && reads_the_clock(point))
            library_skip(parser, parser->next);
        else if (point->role == CODE_RUNTIME || wraps_runtime(point))
            parse_run(parser, entry_of_run(parser));
        else
            parse_program_point(parser);
    }
    if (shape->leaf != LEAF_RUNTIME)
        library_describe_leaf(parser);
    parser->result.hides_kernel |= shape->leaf == LEAF_RUNTIME;
    if (shape->is_complete && (shape->worker || parser->opened->len))
        shape->runtime = outermost_runtime(parser);
    spin_describe_stack(parser, is_main_thread);
}

/* In one block, so that g_free releases it. */
static struct classified_stack *pack(const struct classified_stack *result, const GArray *opened,
                                     const uint32_t *frames, uint32_t frame_count)
{
    uint32_t opened_count = opened ? opened->len : 0;
    size_t opened_bytes = opened_count * sizeof(struct opened_region);
    struct classified_stack *packed =
        g_malloc(sizeof(*packed) + opened_bytes + frame_count * sizeof(*frames));
    struct shape *shape = &packed->shape;

    *packed = *result;
    shape->opened = (struct opened_region *)(packed + 1);
    shape->opened_count = opened_count;
    if (opened_count)
        memcpy(shape->opened, opened->data, opened_bytes);
    shape->frames = memcpy(shape->opened + opened_count, frames, frame_count * sizeof(*frames));
    shape->frame_count = frame_count;
    return packed;
}

struct classified_stack *classify_stack(struct code_points *points, const struct image *image,
                                        struct code_stack *stack, bool is_main_thread)
{
    if (stack->data)
        return stack->data;

    bool is_complete = stack->outcome == WALK_COMPLETE;
    g_autofree const struct code_point **root_first =
        g_new(const struct code_point *, stack->depth);
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) opened = g_array_new(FALSE, FALSE, sizeof(struct opened_region));
    struct parser parser = {
        .code_points = points,
        .profile = code_points_profile(points),
        .image = image,
        .points = root_first,
        .count = stack->depth,
        .frames = frames,
        .opened = opened,
        .result.shape = {.is_complete = is_complete, .hides_fork = !is_complete},
    };

    for (uint32_t i = 0; i < stack->depth; i++)
        root_first[i] = code_point_at(points, stack->frames[stack->depth - 1 - i]);
    parse(&parser, stack->python, is_main_thread);
    stack->data = pack(&parser.result, opened, (uint32_t *)frames->data, frames->len);
    return stack->data;
}

struct classified_stack *classify_marker(struct profile *profile, const char *label)
{
    uint32_t marker = profile_intern_marker(profile, label);

    return pack(&(struct classified_stack){.shape.hides_fork = true}, NULL, &marker, 1);
}
