/* What the runtimes' entry points say about constructs, by their names and their arguments. */
#include <string.h>

#include "binary/code/arguments.h"
#include "binary/code/bodies.h"
#include "binary/code/callee.h"
#include "binary/code/fork_sites.h"
#include "binary/code/location.h"
#include "binary/constructs/outline.h"
#include "binary/symbols/names.h"

/* From libomp's kmp.h. */
#define KMP_IDENT_BARRIER_EXPL 0x20
#define KMP_IDENT_WORK_SECTIONS 0x400
#define KMP_SCHEDULE_ARGUMENT 2
#define KMP_STATIC_CHUNK_ARGUMENT 8
#define KMP_DISPATCH_CHUNK_ARGUMENT 6
#define KMP_SCHEDULE_MASK 0xff /* the modifiers are above it */
#define KMP_SCH_STATIC 34
#define KMP_DISTRIBUTE_STATIC 92
#define KMP_ORD_LOWER 64
#define KMP_ORD_UPPER 72
#define KMP_ORD_OFFSET 32

#define GOMP_COMBINED_CHUNK_ARGUMENT 6
#define GOMP_SCHEDULE_MASK 0xff

/* The first pattern that matches counts. */
static const struct worksharing_call {
    const char *pattern;
    enum mark mark;
    enum construct_kind kind;
} worksharing_calls[] = {
    {"GOMP_loop_*start", MARK_START, CONSTRUCT_LOOP},
    {"GOMP_loop_*_next", MARK_NEXT, CONSTRUCT_LOOP},
    {"GOMP_sections*_start", MARK_START, CONSTRUCT_SECTIONS},
    {"GOMP_sections_next", MARK_NEXT, CONSTRUCT_SECTIONS},
    {"GOMP_single*_start", MARK_START, CONSTRUCT_SINGLE},
    {"GOMP_*_end_nowait", MARK_END, 0},
    {"GOMP_loop_end*", MARK_IMPLICIT_BARRIER, 0},
    {"GOMP_sections_end*", MARK_IMPLICIT_BARRIER, 0},
    {"GOMP_barrier*", MARK_BARRIER, 0},
    {"GOMP_taskloop*", MARK_TASKLOOP, CONSTRUCT_TASKLOOP},
    {"omp_get_num_threads", MARK_TEAM_SIZE, 0},

    {"__kmpc_for_static_init*", MARK_START, CONSTRUCT_LOOP},
    {"__kmpc_dispatch_init*", MARK_START, CONSTRUCT_LOOP},
    {"__kmpc_single", MARK_START, CONSTRUCT_SINGLE},
    {"__kmpc_for_static_fini", MARK_END, 0},
    {"__kmpc_dispatch_deinit", MARK_END, 0},
    {"__kmpc_end_single", MARK_END, 0},
    {"__kmpc_copyprivate*", MARK_IMPLICIT_BARRIER, 0},
    {"__kmpc_barrier", MARK_BARRIER, 0},
    {"__kmpc_cancel_barrier", MARK_BARRIER, 0},
    {"__kmpc_taskloop*", MARK_TASKLOOP, CONSTRUCT_TASKLOOP},
};

static bool is_llvms(const char *name)
{
    return g_str_has_prefix(name, "__kmpc_");
}

static const struct worksharing_call *call_named(const char *name)
{
    if (!name || !(is_llvms(name) || g_str_has_prefix(name, "GOMP_") || *name == 'o'))
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(worksharing_calls); i++) {
        if (name_matches(name, worksharing_calls[i].pattern))
            return &worksharing_calls[i];
    }
    return NULL;
}

bool is_worksharing_call(const char *name)
{
    return call_named(name);
}

/* False unless it is one constant on every path. */
static bool read_argument(struct module *module, uint64_t call, unsigned position, uint64_t *value)
{
    const struct code *code = code_of_function(module, call);
    uint32_t index;

    if (!code || !code_find(code, call, &index))
        return false;

    struct values values = decode_argument(module, code, index, position);
    *value = values.list[0].number;
    return values.certain && values.count == 1;
}

static uint32_t read_chunk(struct module *module, uint64_t call, unsigned position)
{
    uint64_t chunk;

    return read_argument(module, call, position, &chunk) && chunk <= INT32_MAX ? chunk : 0;
}

static struct location location_of(struct module *module, const struct step *step,
                                   const char *function)
{
    uint64_t ident;

    return is_llvms(step->callee) && read_argument(module, step->code.range.start, 0, &ident)
               ? location_at(module, ident, function)
               : (struct location){0};
}

struct source_frame place_of_call(const struct outline *outline, const struct step *step)
{
    struct source_frame place;

    symbols_resolve(outline->module, step->code.range.start, &place, 1);

    struct location location = location_of(outline->module, step, place.function);
    if (location.line) {
        place.function = location.function;
        place.file = place.file ?: location.file;
        place.line = location.line;
    }
    return place;
}

static enum loop_schedule llvm_schedule(uint64_t type)
{
    static const uint8_t schedules[] = {
        [33] = SCHEDULE_STATIC, [34] = SCHEDULE_STATIC,  [35] = SCHEDULE_DYNAMIC,
        [36] = SCHEDULE_GUIDED, [37] = SCHEDULE_RUNTIME, [38] = SCHEDULE_AUTO,
        [45] = SCHEDULE_STATIC, [46] = SCHEDULE_GUIDED,  [47] = SCHEDULE_RUNTIME,
        [91] = SCHEDULE_STATIC, [92] = SCHEDULE_STATIC,
    };

    return type < G_N_ELEMENTS(schedules) ? schedules[type] : SCHEDULE_UNKNOWN;
}

static bool takes_chunk(enum loop_schedule schedule)
{
    return schedule >= SCHEDULE_STATIC && schedule <= SCHEDULE_GUIDED;
}

static struct construct llvm_loop(struct module *module, const struct step *step)
{
    struct construct loop = {.kind = CONSTRUCT_LOOP};
    uint64_t call = step->code.range.start;
    bool is_static = strstr(step->callee, "static");
    uint64_t type;

    if (location_of(module, step, "").flags & KMP_IDENT_WORK_SECTIONS)
        return (struct construct){.kind = CONSTRUCT_SECTIONS};
    if (!read_argument(module, call, KMP_SCHEDULE_ARGUMENT, &type))
        return loop;
    type &= KMP_SCHEDULE_MASK;
    if (type > KMP_ORD_LOWER && type < KMP_ORD_UPPER)
        type -= KMP_ORD_OFFSET;
    loop.schedule = llvm_schedule(type);
    /* A static loop with no chunk is given 1 all the same. */
    if (takes_chunk(loop.schedule) && type != KMP_SCH_STATIC && type != KMP_DISTRIBUTE_STATIC)
        loop.chunk = read_chunk(
            module, call, is_static ? KMP_STATIC_CHUNK_ARGUMENT : KMP_DISPATCH_CHUNK_ARGUMENT);
    return loop;
}

static enum loop_schedule schedule_in_name(const char *name)
{
    return strstr(name, "static")    ? SCHEDULE_STATIC
           : strstr(name, "dynamic") ? SCHEDULE_DYNAMIC
           : strstr(name, "guided")  ? SCHEDULE_GUIDED
           : strstr(name, "runtime") ? SCHEDULE_RUNTIME
                                     : SCHEDULE_UNKNOWN;
}

/* Where the name has no schedule, that is an argument, just before the chunk. */
static struct construct gnu_loop(struct module *module, const struct step *step)
{
    static const uint8_t schedules[] = {SCHEDULE_RUNTIME, SCHEDULE_STATIC, SCHEDULE_DYNAMIC,
                                        SCHEDULE_GUIDED, SCHEDULE_RUNTIME};
    struct construct loop = {.kind = CONSTRUCT_LOOP, .schedule = schedule_in_name(step->callee)};
    uint64_t call = step->code.range.start;
    unsigned position = strstr(step->callee, "doacross") ? 2 : strstr(step->callee, "ull") ? 4 : 3;
    uint64_t type;

    if (!loop.schedule && read_argument(module, call, position++, &type) &&
        (type & GOMP_SCHEDULE_MASK) < G_N_ELEMENTS(schedules))
        loop.schedule = schedules[type & GOMP_SCHEDULE_MASK];
    if (takes_chunk(loop.schedule))
        loop.chunk = read_chunk(module, call, position);
    return loop;
}

static struct construct started_by(struct module *module, const struct step *step)
{
    enum construct_kind kind = call_named(step->callee)->kind;

    if (kind != CONSTRUCT_LOOP)
        return (struct construct){.kind = kind};
    return is_llvms(step->callee) ? llvm_loop(module, step) : gnu_loop(module, step);
}

/* gcc starts a combined `parallel for` or `parallel sections` at the fork. */
static void add_combined(struct outline *outline, const struct step *next)
{
    struct construct construct = {
        .kind = call_named(next->callee)->kind,
        .schedule = schedule_in_name(next->callee),
    };
    size_t count;
    const struct fork_site *site =
        fork_sites_of(outline->module, step_at(outline, 0)->code.range.start, &count);

    if (site && takes_chunk(construct.schedule))
        construct.chunk = read_chunk(outline->module, site->call, GOMP_COMBINED_CHUNK_ARGUMENT);
    step_at(outline, 0)->own = outline_add(outline, next, construct);
    step_at(outline, 0)->opens = true;
}

static struct source_frame place_of_taskloop(const struct outline *outline, const struct step *step)
{
    struct source_frame place = place_of_call(outline, step);
    const struct fork_site *site = fork_site_at(outline->module, step->code.range.start);
    const struct body *body = site ? body_of_function(outline->module, site->body) : NULL;

    /* gcc gives the call no line of its own. */
    if (body)
        place = (struct source_frame){body->function,      body->file, body->pragma_line,
                                      body->function_line, false,      body};
    return place;
}

static void add_call(struct outline *outline, struct step *step)
{
    struct module *module = outline->module;

    if (step->mark == MARK_START || step->mark == MARK_TASKLOOP) {
        struct construct construct = started_by(module, step);

        if (step->mark == MARK_TASKLOOP)
            construct.place = place_of_taskloop(outline, step);
        else if (is_llvms(step->callee))
            construct.place = place_of_call(outline, step);
        step->own = outline_add(outline, step, construct);
        step->opens = true;
    } else if (step->mark == MARK_BARRIER && is_llvms(step->callee)) {
        bool is_explicit = location_of(module, step, "").flags & KMP_IDENT_BARRIER_EXPL;

        step->mark = is_explicit ? MARK_EXPLICIT_BARRIER : MARK_IMPLICIT_BARRIER;
    }
}

void find_worksharing_calls(struct outline *outline)
{
    const struct step *previous = NULL;
    const struct step *next = NULL;
    bool has_start = false;

    for (uint32_t i = 0; i < outline->steps->len; i++) {
        struct step *step = step_at(outline, i);
        const struct worksharing_call *call = call_named(step->callee);

        if (step->block == NO_BLOCK)
            continue;
        if (call) {
            step->mark = call->mark;
            add_call(outline, step);
            next = call->mark == MARK_NEXT ? step : next;
        } else if (!g_strcmp0(step->callee, "omp_get_thread_num")) {
            step->mark = MARK_THREAD_NUMBER;
        } else if (!g_strcmp0(step->callee, "__kmpc_end_taskgroup") && previous &&
                   previous->mark == MARK_TASKLOOP) {
            /* clang's taskloop waits for its tasks in a call of its own. */
            step->mark = MARK_TASKLOOP;
            step->own = previous->own;
        }
        has_start |= step->mark == MARK_START;
        previous = step->callee ? step : previous;
    }
    if (next && !has_start)
        add_combined(outline, next);
}
