#include "openmp/locks/lock_names.h"

#include <string.h>

#include "profile/place.h"

#define CRITICAL_PREFIX ".gomp_critical_user_"

static bool is_machinery(const struct code_point *point)
{
    return point->role == CODE_RUNTIME || point->role == CODE_SHIM;
}

struct lock_call lock_call_in(struct code_points *points, const struct code_location *locations,
                              size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct code_point *point = code_point_at(points, locations[i]);

        if (is_machinery(point) || point->role == CODE_SYSTEM)
            continue;
        if (!point->has_call)
            break;
        return (struct lock_call){locations[i].module, point->call.lock, point->call.callee};
    }
    return (struct lock_call){0};
}

uint32_t lock_stack_of(struct code_points *points, const struct code_location *locations,
                       size_t count)
{
    uint32_t stack = 0;

    while (count-- > 0) {
        const struct code_point *point = code_point_at(points, locations[count]);

        if (locations[count].module && !is_machinery(point))
            stack = code_points_append(points, stack, point);
    }
    return stack;
}

/* Only code is tracked, and a file's data follows its code. */
struct lock_call lock_object_at(const struct image *image, uint64_t address, uint64_t time_ns)
{
    const GArray *mappings = image->space.mappings;
    const struct mapping *nearest = NULL;

    for (guint i = 0; i < mappings->len; i++) {
        const struct mapping *mapping = &g_array_index(mappings, struct mapping, i);

        if (mapping->module && mapping->end <= address && mapping->mapped_ns <= time_ns &&
            (!nearest || mapping->end >= nearest->end))
            nearest = mapping;
    }
    if (!nearest)
        return (struct lock_call){0};
    return (struct lock_call){.module = nearest->module, .object = address - nearest->bias};
}

static char *critical_name(const struct lock_call *call, const char *variable)
{
    bool is_unnamed = !g_strcmp0(call->callee, "GOMP_critical_start");

    if (variable && g_str_has_prefix(variable, CRITICAL_PREFIX)) {
        const char *name = variable + strlen(CRITICAL_PREFIX);
        size_t length = strcspn(name, ".");

        if (length > 0)
            return g_strndup(name, length);
        is_unnamed = true;
    }
    return is_unnamed ? g_strdup(lock_kind_name(LOCK_CRITICAL)) : NULL;
}

char *lock_source_name(enum lock_kind kind, const struct lock_call *call)
{
    if (kind == LOCK_ORDERED || kind == LOCK_ATOMIC)
        return g_strdup(lock_kind_name(kind));
    if (kind == LOCK_LIBC)
        return g_strdup(call->callee);

    g_autofree char *variable =
        call->module && call->object ? symbols_variable(call->module, call->object) : NULL;
    return kind == LOCK_CRITICAL ? critical_name(call, variable) : g_steal_pointer(&variable);
}

char *lock_place_name(const struct profile *profile, const char *preposition, uint32_t stack)
{
    g_autofree char *place = place_text(profile, place_of_stack(profile, stack));

    return g_strdup_printf("%s %s", preposition, place);
}
