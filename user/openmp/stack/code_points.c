#include "openmp/stack/code_points.h"

#include "base/intern.h"
#include "binary/code/bodies.h"
#include "binary/constructs/constructs.h"
#include "profile/place.h"

#define MAX_INLINED 64
#define MAX_JUMPS_TO_JOIN 4

struct point_key {
    struct module *module;
    uint64_t address;
    uint64_t is_return;
};

struct code_points {
    struct profile *profile;
    struct intern_table *keys;
    GPtrArray *points;   /* by their key's id */
    GHashTable *strings; /* the address of a module's or the kernel's string -> its id */
    GHashTable *choices; /* struct construct_set -> struct construct_choice */
    struct sampler *sampler;
};

struct code_points *code_points_new(struct profile *profile, struct sampler *sampler)
{
    struct code_points *points = g_new0(struct code_points, 1);

    points->profile = profile;
    points->keys = intern_table_new(sizeof(struct point_key));
    points->points = g_ptr_array_new_with_free_func(g_free);
    points->strings = g_hash_table_new(NULL, NULL);
    points->choices = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    points->sampler = sampler;
    return points;
}

void code_points_free(struct code_points *points)
{
    if (!points)
        return;
    intern_table_free(points->keys);
    g_ptr_array_unref(points->points);
    g_hash_table_unref(points->strings);
    g_hash_table_unref(points->choices);
    g_free(points);
}

struct profile *code_points_profile(const struct code_points *points)
{
    return points->profile;
}

const GPtrArray *code_points_all(const struct code_points *points)
{
    return points->points;
}

static enum frame_origin origin_of(enum code_role role)
{
    switch (role) {
    case CODE_PROGRAM:
        return ORIGIN_PROGRAM;
    case CODE_SYSTEM:
        return ORIGIN_SYSTEM;
    case CODE_MPI:
        return ORIGIN_MPI;
    default:
        return ORIGIN_RUNTIME;
    }
}

/* Paths and the names of templates are long, and slow to hash. */
static uint32_t string_id(struct code_points *points, const char *text)
{
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(points->strings, text));

    if (!id && text) {
        id = profile_intern_string(points->profile, text);
        g_hash_table_insert(points->strings, (void *)text, GUINT_TO_POINTER(id));
    }
    return id;
}

static uint32_t intern_source_frame(struct code_points *points, struct module *module,
                                    enum code_role role, const struct source_frame *source)
{
    struct profile *profile = points->profile;
    const struct body *body = source->body;
    struct frame frame = {
        .function = string_id(points, body ? body->function : source->function),
        .file = string_id(points, body ? body->file : source->file),
        .module = string_id(points, module_name(module)),
        .line = source->line,
        .function_line = body ? body->function_line : source->function_line,
        .origin = origin_of(role),
        .inlined = source->inlined,
        .hidden = origin_of(role) == ORIGIN_RUNTIME,
        .is_installed = path_is_installed(module_path(module)),
    };

    if (body) {
        frame.kind = body->kind == BODY_PARALLEL ? FRAME_REGION : FRAME_TASK;
        frame.pragma_line = body->pragma_line;
        frame.address = body->pragma_line ? 0 : body->address;
    }
    return profile_intern_frame(profile, &frame);
}

uint32_t code_points_body_frame(struct code_points *points, struct module *module,
                                const struct body *body)
{
    struct source_frame source = {.line = body->pragma_line, .body = body};

    return intern_source_frame(points, module, CODE_PROGRAM, &source);
}

static uint32_t construct_frame(struct code_points *points, struct module *module,
                                const struct construct *construct)
{
    const struct source_frame *place = &construct->place;
    struct frame frame = {
        .kind = FRAME_CONSTRUCT,
        .construct = construct->kind,
        .schedule = construct->schedule,
        .chunk = construct->chunk,
        .function = string_id(points, place->function),
        .file = string_id(points, place->file),
        .module = string_id(points, module_name(module)),
        .line = place->line,
        .pragma_line = place->line,
        .function_line = place->function_line,
        .address = place->line ? 0 : construct->address,
        .is_installed = path_is_installed(module_path(module)),
    };

    return profile_intern_frame(points->profile, &frame);
}

static struct construct_choice *choice_of(struct code_points *points, struct module *module,
                                          const struct construct_set *set)
{
    struct construct_choice *choice = g_hash_table_lookup(points->choices, set);

    if (choice || !set)
        return choice;
    choice = g_malloc(sizeof(*choice) + set->count * sizeof(*choice->frames));
    *choice = (struct construct_choice){
        .is_barrier = set->is_barrier,
        .is_taskloop = set->members[0]->kind == CONSTRUCT_TASKLOOP,
        .count = set->count,
    };
    for (size_t i = 0; i < set->count; i++)
        choice->frames[i] = construct_frame(points, module, set->members[i]);
    choice->likeliest = set->count == 1 ? choice->frames[0] : 0;
    g_hash_table_insert(points->choices, (void *)set, choice);
    return choice;
}

struct construct_choice *code_points_last_constructs(struct code_points *points,
                                                     struct module *module, const struct body *body)
{
    return body && body->address
               ? choice_of(points, module, constructs_at_return(module, body->address))
               : NULL;
}

/* libgomp's forks end in a jump to its join, which has no symbol. */
static bool is_gnu_join(struct module *module, uint64_t address)
{
    uint64_t end_of_region =
        module_runtime(module) == RUNTIME_GNU ? module_find_export(module, "GOMP_parallel_end") : 0;
    struct call jumps[MAX_JUMPS_TO_JOIN];
    size_t count =
        end_of_region ? calls_tail_jumps(module, end_of_region, jumps, MAX_JUMPS_TO_JOIN) : 0;
    uint64_t start;
    uint64_t end;

    for (size_t i = 0; i < count; i++) {
        if (module_function(module, jumps[i].target, &start, &end) && address >= start &&
            address < end)
            return true;
    }
    return false;
}

static struct code_point *unknown_point(struct code_points *points, struct code_location location)
{
    struct code_point *point = g_malloc0(sizeof(*point) + sizeof(*point->frames));

    point->location = location;
    point->frames[point->frame_count++] = profile_intern_marker(points->profile, "[unknown]");
    return point;
}

static struct code_point *look_up(struct code_points *points, struct code_location location)
{
    struct module *module = location.module;
    uint64_t inside = location.address - !location.interrupted;
    struct source_frame sources[MAX_INLINED];
    size_t count = symbols_resolve(module, inside, sources, MAX_INLINED);
    struct code_point *point = g_malloc0(sizeof(*point) + count * sizeof(*point->frames));

    if (module_debug_trouble(module))
        profile_add_note(points->profile,
                         "Some names or lines of %s are missing, as its debug information could "
                         "not be read: %s.",
                         module_path(module), module_debug_trouble(module));
    point->location = location;
    point->role = module_role(module, inside);
    point->body = sources[count - 1].body;
    point->has_call = !location.interrupted && calls_decode(module, location.address, &point->call);
    if (point->has_call && point->call.target)
        point->called_body = body_of_function(module, point->call.target);
    if (point->role == CODE_PROGRAM) {
        point->constructs = choice_of(points, module, constructs_at(module, inside));
    } else {
        point->symbol = symbols_name(module, inside);
        point->entry_point = entry_point_of(point->symbol);
        if (!point->symbol && is_gnu_join(module, inside))
            point->entry_point.kind = ENTRY_JOIN;
        point->is_spinning = calls_in_spin_loop(module, location.address);
    }
    while (count-- > 0)
        point->frames[point->frame_count++] =
            intern_source_frame(points, module, point->role, &sources[count]);
    return point;
}

const struct code_point *code_point_at(struct code_points *points, struct code_location location)
{
    struct point_key key = {location.module, location.address, !location.interrupted};
    uint32_t id = intern(points->keys, &key);

    if (id >= points->points->len)
        g_ptr_array_set_size(points->points, (gint)id + 1);
    if (!points->points->pdata[id])
        points->points->pdata[id] =
            location.module ? look_up(points, location) : unknown_point(points, location);
    return points->points->pdata[id];
}

uint32_t code_points_append(struct code_points *points, uint32_t stack,
                            const struct code_point *point)
{
    for (uint32_t i = 0; i < point->frame_count; i++)
        stack = profile_intern_stack(points->profile, stack, point->frames[i]);
    return stack;
}

uint32_t code_points_source_stack(struct code_points *points, struct module *module,
                                  uint64_t address)
{
    struct source_frame sources[MAX_INLINED];
    enum code_role role = module_role(module, address);
    uint32_t stack = 0;

    for (size_t i = symbols_resolve(module, address, sources, MAX_INLINED); i--;)
        stack = profile_intern_stack(points->profile, stack,
                                     intern_source_frame(points, module, role, &sources[i]));
    return stack;
}

uint32_t code_points_hidden(struct code_points *points, uint32_t frame)
{
    struct frame hidden = *profile_frame(points->profile, frame);

    hidden.hidden = true;
    return profile_intern_frame(points->profile, &hidden);
}

static uint32_t kernel_frame(struct code_points *points, struct code_location location)
{
    const char *name =
        sampler_kernel_name(points->sampler, location.address - !location.interrupted);
    struct frame frame = {
        .function = string_id(points, name ? name : "[kernel]"),
        .module = string_id(points, "[kernel]"),
        .origin = ORIGIN_KERNEL,
    };

    return profile_intern_frame(points->profile, &frame);
}

const uint32_t *code_points_kernel_frames(struct code_points *points, struct code_stack *stack,
                                          bool hidden)
{
    uint32_t depth = stack->depth;
    uint32_t *frames = stack->data;

    if (!frames) {
        frames = stack->data = g_new(uint32_t, 2 * (size_t)depth);
        for (uint32_t i = 0; i < depth; i++) {
            frames[i] = kernel_frame(points, stack->frames[depth - 1 - i]);
            frames[depth + i] = code_points_hidden(points, frames[i]);
        }
    }
    return hidden ? frames + depth : frames;
}
