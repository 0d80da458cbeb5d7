#include "openmp/stack/parser.h"

static uint32_t last_frame(const struct parser *parser)
{
    return parser->frames->len ? g_array_index(parser->frames, uint32_t, parser->frames->len - 1)
                               : 0;
}

void parser_push(struct parser *parser, uint32_t frame)
{
    g_array_append_val(parser->frames, frame);
}

void parser_push_hidden(struct parser *parser, size_t end)
{
    for (; parser->next < end; parser->next++) {
        const struct code_point *point = parser->points[parser->next];

        for (uint32_t i = 0; i < point->frame_count; i++)
            parser_push(parser, code_points_hidden(parser->code_points, point->frames[i]));
    }
}

/* A region named after the place of its fork. */
static uint32_t region_at_last_frame(struct parser *parser)
{
    struct frame region = *profile_frame(parser->profile, last_frame(parser));

    if (!region.function)
        region.function = profile_intern_string(parser->profile, "[unknown]");
    region.kind = FRAME_REGION;
    region.pragma_line = region.line;
    region.inlined = region.hidden = false;
    return profile_intern_frame(parser->profile, &region);
}

struct opened_region *parser_open_region(struct parser *parser, uint32_t region, uint32_t team_size)
{
    const struct code_point *caller = parser->next ? parser->points[parser->next - 1] : NULL;
    struct opened_region opened = {
        .site = GPOINTER_TO_SIZE(caller) + 1,
        .region = region,
        .fallback = region ? region : region_at_last_frame(parser),
        .path_length = parser->frames->len,
        .team_size = team_size,
        .python_caller = parser->python.stack && !parser->python.stack->lacks_leaf
                             ? parser->python.last_frame
                             : 0,
        .generated_caller = parser->python.generated_caller,
    };

    g_array_append_val(parser->opened, opened);
    parser->result.shape.constructs = parser->result.shape.last_constructs = NULL;
    parser->result.shape.shows_body = false;
    return &g_array_index(parser->opened, struct opened_region, parser->opened->len - 1);
}

/* Where a stack is cut inside the runtime, the fork or the worker's root went with the rest. */
static bool follows_cut_run(const struct parser *parser)
{
    for (size_t i = 0; i < parser->next; i++) {
        if (parser->points[i]->role != CODE_RUNTIME)
            return false;
    }
    return !parser->result.shape.is_complete;
}

/* A body's frame replaces the one that was put in for it, or its wrapper's. */
static void push_program_frame(struct parser *parser, uint32_t frame)
{
    enum frame_kind kind = profile_frame(parser->profile, frame)->kind;

    if (kind == FRAME_REGION || kind == FRAME_TASK) {
        uint32_t body = profile_region_of(parser->profile, frame);
        uint32_t last = last_frame(parser);

        if (last && profile_region_of(parser->profile, last) == body)
            g_array_set_size(parser->frames, parser->frames->len - 1);
        else if (kind == FRAME_REGION && !follows_cut_run(parser))
            parser_open_region(parser, body, 1); /* called with no fork: if(false) */
    }
    parser_push(parser, frame);
}

void parser_push_point(struct parser *parser, const struct code_point *point)
{
    for (uint32_t i = 0; i < point->frame_count; i++)
        push_program_frame(parser, point->frames[i]);
    if (point->body && point->body->kind == BODY_PARALLEL) {
        parser->result.shape.shows_body = true;
        parser->result.shape.last_constructs =
            code_points_last_constructs(parser->code_points, point->location.module, point->body);
    }
    if (point->constructs)
        parser->result.shape.constructs = point->constructs;
}

void parser_push_generated(struct parser *parser, const struct code_point *point)
{
    const struct image *image = parser->image;
    uint64_t address = point->location.address - !point->location.interrupted;
    const char *name =
        image->perf_map ? perf_map_name(image->perf_map, image->view, address) : NULL;
    struct frame named = {.function = profile_intern_string(parser->profile, name)};

    /* `python -X perf` adds a stub for each Python frame. */
    named.hidden = name && parser->python.stack && g_str_has_prefix(name, "py::");
    if (!named.hidden)
        parser->python.generated_caller = address;
    if (name)
        parser_push(parser, profile_intern_frame(parser->profile, &named));
    else if (image->python && !image->lost_file && parser->result.shape.is_complete)
        parser_push(parser, profile_intern_marker(parser->profile, "[generated code]"));
    else
        parser_push(parser, point->frames[0]);
}

void parser_push_called_body(struct parser *parser, const struct code_point *caller)
{
    const struct body *body = caller->called_body;

    if (body && parser->next < parser->count && parser->points[parser->next]->body != body)
        push_program_frame(
            parser, code_points_body_frame(parser->code_points, caller->location.module, body));
}

void parser_push_jumps(struct parser *parser, const struct runtime_call *entry)
{
    for (uint32_t i = 0; i < entry->jump_count; i++)
        parser_push_point(parser, code_point_at(parser->code_points, entry->jumps[i]));
}

void parser_mend_fork_site(struct parser *parser, const struct runtime_call *entry, uint32_t region)
{
    struct frame holder = *profile_frame(parser->profile, region);
    guint length = parser->frames->len;

    if (!g_str_has_prefix(entry->call.callee ?: "", "GOMP_") || !holder.function_line)
        return;
    for (; parser->frames->len > 0; g_array_set_size(parser->frames, parser->frames->len - 1)) {
        const struct frame *last = profile_frame(parser->profile, last_frame(parser));

        if (last->function == holder.function || last->function_line == holder.function_line)
            return;
        if (!last->inlined || last->kind != FRAME_FUNCTION)
            break;
    }
    holder.kind = FRAME_FUNCTION;
    holder.pragma_line = 0;
    holder.inlined = true;
    if (parser->frames->len < length)
        parser_push(parser, profile_intern_frame(parser->profile, &holder));
}
