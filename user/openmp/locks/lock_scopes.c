#include "openmp/locks/lock_scopes.h"

#include <string.h>

#include "base/intern.h"
#include "binary/elf/imports.h"
#include "binary/symbols/names.h"
#include "openmp/locks/libc_holders.h"
#include "profile/place.h"

/* Enough for std::lock_guard at -O0. */
#define MAX_WRAPPER_DEPTH 4
#define MAX_WRAPPER_CALLS 12
#define MAX_WRAPPER_BYTES 2048

enum effect {
    TAKES = 1 << 0,
    RELEASES = 1 << 1,
};

/* The first that matches counts. A try may fail, so it shows nothing. */
static const struct {
    const char *pattern;
    enum lock_kind kind;
    unsigned effects;
} lock_functions[] = {
    {"GOMP_critical*_start", LOCK_CRITICAL, TAKES},
    {"GOMP_critical*_end", LOCK_CRITICAL, RELEASES},
    {"__kmpc_critical*", LOCK_CRITICAL, TAKES},
    {"__kmpc_end_critical", LOCK_CRITICAL, RELEASES},
    {"GOMP_ordered_start", LOCK_ORDERED, TAKES},
    {"GOMP_ordered_end", LOCK_ORDERED, RELEASES},
    {"__kmpc_ordered", LOCK_ORDERED, TAKES},
    {"__kmpc_end_ordered", LOCK_ORDERED, RELEASES},
    {"GOMP_atomic_start", LOCK_ATOMIC, TAKES},
    {"GOMP_atomic_end", LOCK_ATOMIC, RELEASES},
    {"omp_set_lock*", LOCK_OMP, TAKES},
    {"omp_unset_lock*", LOCK_OMP, RELEASES},
    {"omp_set_nest_lock*", LOCK_OMP_NEST, TAKES},
    {"omp_unset_nest_lock*", LOCK_OMP_NEST, RELEASES},
    {"pthread_mutex_lock", LOCK_MUTEX, TAKES},
    {"pthread_mutex_unlock", LOCK_MUTEX, RELEASES},
    {"mtx_lock", LOCK_MUTEX, TAKES},
    {"mtx_unlock", LOCK_MUTEX, RELEASES},
    {"pthread_rwlock_unlock", LOCK_RWLOCK, RELEASES},
    {"pthread_rwlock_??lock", LOCK_RWLOCK, TAKES},
    {"pthread_spin_lock", LOCK_SPIN, TAKES},
    {"pthread_spin_unlock", LOCK_SPIN, RELEASES},
    {"flockfile", LOCK_LIBC, TAKES},
    {"funlockfile", LOCK_LIBC, RELEASES},
    {"_gfortran_st_*_done", LOCK_LIBC, RELEASES},
    {"_gfortran_st_write", LOCK_LIBC, TAKES},
    {"_gfortran_st_read", LOCK_LIBC, TAKES},
};

/* Something that is asked about one lock, and of a stack or a function. */
struct question {
    uint64_t subject;
    const struct module *subject_module; /* NULL for a stack */
    const struct module *lock_module;
    uint64_t lock_object;    /* 0 if unknown */
    const char *libc_family; /* for LOCK_LIBC */
    uint32_t kind;
    uint16_t is_unnamed_section;
    uint16_t depth;
};

struct answer {
    bool is_known;
    uint32_t value;
};

struct lock_scopes {
    struct code_points *points;
    struct intern_table *questions;
    GArray *answers; /* by the question's id */
};

struct inquiry {
    struct lock_scopes *scopes;
    struct question question;
    struct module *module;          /* whose calls are being judged */
    const struct code_stack *stack; /* if the question is of one */
};

struct lock_scopes *lock_scopes_new(struct code_points *points)
{
    struct lock_scopes *scopes = g_new(struct lock_scopes, 1);

    *scopes = (struct lock_scopes){points, intern_table_new(sizeof(struct question)),
                                   g_array_new(FALSE, TRUE, sizeof(struct answer))};
    return scopes;
}

void lock_scopes_free(struct lock_scopes *scopes)
{
    if (!scopes)
        return;
    intern_table_free(scopes->questions);
    g_array_unref(scopes->answers);
    g_free(scopes);
}

static uint32_t ask_once(const struct inquiry *inquiry, uint32_t (*find)(const struct inquiry *))
{
    struct lock_scopes *scopes = inquiry->scopes;
    uint32_t id = intern(scopes->questions, &inquiry->question);

    g_array_set_size(scopes->answers, intern_count(scopes->questions));
    if (!g_array_index(scopes->answers, struct answer, id).is_known) {
        uint32_t value = find(inquiry);

        g_array_index(scopes->answers, struct answer, id) = (struct answer){true, value};
    }
    return g_array_index(scopes->answers, struct answer, id).value;
}

/* libgomp has functions of its own for the one critical section without a name. */
static bool is_for_unnamed_section(const char *callee)
{
    return !g_strcmp0(callee, "GOMP_critical_start") || !g_strcmp0(callee, "GOMP_critical_end");
}

static bool is_another_lock(const struct inquiry *inquiry, const struct call *call)
{
    const struct question *question = &inquiry->question;

    if (question->libc_family)
        return !g_str_equal(libc_lock_family(call->callee), question->libc_family);
    if (question->is_unnamed_section)
        return !is_for_unnamed_section(call->callee);
    if (!question->lock_object)
        return false;
    return is_for_unnamed_section(call->callee) ||
           (call->lock && inquiry->module == question->lock_module &&
            call->lock != question->lock_object);
}

static uint32_t effects_of_function(const struct inquiry *inquiry);

static uint32_t effects_within(const struct inquiry *inquiry, uint64_t function, uint16_t depth)
{
    struct inquiry inner = *inquiry;

    inner.question.subject = function;
    inner.question.subject_module = inquiry->module;
    inner.question.depth = depth;
    return ask_once(&inner, effects_of_function);
}

/* Known without decoding it, which is what costs. */
static bool is_too_long_for_wrapper(struct module *module, uint64_t function)
{
    uint64_t start;
    uint64_t end;

    return module_function(module, function, &start, &end) && end - start > MAX_WRAPPER_BYTES;
}

/* A function that both takes and releases the lock leaves it as it was. */
static uint32_t effect_of_call(const struct inquiry *inquiry, const struct call *call)
{
    for (size_t i = 0; call->callee && i < G_N_ELEMENTS(lock_functions); i++) {
        if (lock_functions[i].kind == inquiry->question.kind &&
            name_matches(call->callee, lock_functions[i].pattern))
            return is_another_lock(inquiry, call) ? 0 : lock_functions[i].effects;
    }

    /* The compiler makes a critical section's calls itself, so no wrapper hides one. */
    if (inquiry->question.kind == LOCK_CRITICAL)
        return 0;

    /* A shared library calls its own inline functions through the PLT. */
    uint64_t target = call->target || !call->callee
                          ? call->target
                          : module_find_export(inquiry->module, call->callee);
    if (!target || inquiry->question.depth >= MAX_WRAPPER_DEPTH ||
        is_too_long_for_wrapper(inquiry->module, target))
        return 0;

    uint32_t effects = effects_within(inquiry, target, inquiry->question.depth + 1);
    return effects == (TAKES | RELEASES) ? 0 : effects;
}

static uint32_t effects_of_function(const struct inquiry *inquiry)
{
    size_t limit = inquiry->question.depth ? MAX_WRAPPER_CALLS : SIZE_MAX;
    g_autoptr(GArray) calls = calls_of_function(inquiry->module, inquiry->question.subject, limit);
    uint32_t effects = 0;

    for (guint i = 0; i < calls->len; i++)
        effects |= effect_of_call(inquiry, &g_array_index(calls, struct call, i));
    return effects;
}

static enum call_verdict judge_call(const struct call *call, const void *inquiry)
{
    uint32_t effect = effect_of_call(inquiry, call);

    return effect == TAKES ? CALL_WANTED : effect == RELEASES ? CALL_FORBIDDEN : CALL_IGNORED;
}

static uint32_t deduced_site(struct code_points *points, const struct code_point *call)
{
    struct profile *profile = code_points_profile(points);
    uint32_t root =
        profile_intern_stack(profile, 0, profile_intern_marker(profile, DEDUCED_MARKER));
    uint32_t site = code_points_append(points, root, call);

    return place_user_stack(profile, site) ? site : 0;
}

static uint32_t site_in_frame(const struct inquiry *outer, struct code_location frame)
{
    struct code_points *points = outer->scopes->points;
    struct inquiry inquiry = {outer->scopes, outer->question, frame.module, NULL};
    struct inquiry of_any_lock = inquiry;
    uint64_t address = frame.address - !frame.interrupted;
    uint64_t start;
    uint64_t end;
    uint64_t taken;

    /* So a function with many locks is read once, and not once for each. */
    of_any_lock.question.lock_module = NULL;
    of_any_lock.question.lock_object = 0;
    if (!frame.module || module_role(frame.module, address) != CODE_PROGRAM ||
        !module_function(frame.module, address, &start, &end) ||
        !(effects_within(&of_any_lock, start, 0) & TAKES) ||
        !calls_on_every_path(frame.module, address, judge_call, &inquiry, &taken))
        return 0;
    return deduced_site(points,
                        code_point_at(points, (struct code_location){frame.module, taken, false}));
}

static uint32_t site_in_stack(const struct inquiry *inquiry)
{
    const struct code_stack *stack = inquiry->stack;
    struct code_points *points = inquiry->scopes->points;
    const char *family = inquiry->question.libc_family;
    uint32_t site = 0;

    for (uint32_t i = family ? libc_family_caller(points, stack, family) : stack->depth;
         i < stack->depth && !site; i++)
        site = deduced_site(points, code_point_at(points, stack->frames[i]));
    for (uint32_t i = 0; i < stack->depth && !site; i++)
        site = site_in_frame(inquiry, stack->frames[i]);
    return site;
}

uint32_t lock_scopes_find(struct lock_scopes *scopes, const struct code_stack *stack,
                          enum lock_kind kind, const struct lock_call *lock)
{
    struct inquiry inquiry = {
        .scopes = scopes,
        .stack = stack,
        .question = {stack->hash, NULL, lock->object ? lock->module : NULL, lock->object,
                     kind == LOCK_LIBC ? lock->callee : NULL, kind,
                     is_for_unnamed_section(lock->callee), 0},
    };

    return ask_once(&inquiry, site_in_stack);
}

/* Most files have no critical section, and need not be decoded. */
static uint32_t may_enter_sections(const struct inquiry *inquiry)
{
    const GArray *imports = imports_all(inquiry->module);

    for (guint i = 0; i < imports->len; i++) {
        if (strstr(g_array_index(imports, struct import, i).name ?: "", "_critical"))
            return true;
    }
    return module_runtime(inquiry->module) != RUNTIME_NONE;
}

uint32_t lock_scopes_section(struct lock_scopes *scopes, const struct code_stack *stack)
{
    struct inquiry inquiry = {.scopes = scopes, .question.kind = LOCK_CRITICAL};
    uint32_t site = 0;

    for (uint32_t i = 0; i < stack->depth && !site; i++) {
        enum code_role role = code_point_at(scopes->points, stack->frames[i])->role;

        if (role == CODE_RUNTIME)
            break;
        inquiry.question.subject_module = inquiry.module = stack->frames[i].module;
        if (role == CODE_PROGRAM && inquiry.module && ask_once(&inquiry, may_enter_sections))
            site = site_in_frame(&inquiry, stack->frames[i]);
    }
    return site;
}
