#include "profile/place.h"

#include <inttypes.h>
#include <string.h>

/* What would take a walk from the leaf to the root, for each total of each finder. */
struct ancestry {
    uint32_t mpi_call;
    uint8_t regions; /* up to 2 */
    bool has_task;
    bool is_in_mpi_call;
    bool is_truncated;
    bool has_script; /* a Python frame of the user's */
};

bool place_is_mpi_wait(const struct profile *profile, uint32_t frame)
{
    const char *name = place_function(profile, frame);

    return profile_frame(profile, frame)->origin == ORIGIN_MPI && g_str_has_prefix(name, "MPI_") &&
           !g_str_has_prefix(name, "MPI_Wti");
}

static struct ancestry extend_ancestry(const struct profile *profile, struct ancestry ancestry,
                                       uint32_t frame_id)
{
    const struct frame *frame = profile_frame(profile, frame_id);

    if (frame->origin == ORIGIN_MPI && !ancestry.mpi_call)
        ancestry.mpi_call = frame_id;
    if (!frame->hidden)
        ancestry.is_in_mpi_call = place_is_mpi_wait(profile, frame_id);
    ancestry.regions += frame->kind == FRAME_REGION && ancestry.regions < 2;
    ancestry.has_script |= frame->is_python && !frame->is_installed;
    ancestry.has_task |= frame->kind == FRAME_TASK;
    ancestry.is_truncated |= frame->kind == FRAME_MARKER &&
                             strcmp(place_function(profile, frame_id), MARKER_TRUNCATED) == 0;
    return ancestry;
}

/* Parents have lower ids than their children, so one pass upwards finds them all. */
static struct ancestry ancestry_of(const struct profile *profile, uint32_t stack)
{
    static const char key;
    GArray *known = profile_attachment(profile, &key);

    if (!known) {
        known = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct ancestry)), 1);
        profile_attach(profile, &key, known, (GDestroyNotify)g_array_unref);
    }
    if (stack >= known->len) {
        uint32_t first = known->len;
        struct ancestry *all = (void *)g_array_set_size(known, profile_stack_count(profile))->data;

        for (uint32_t id = first; id < known->len; id++) {
            const struct stack *node = profile_stack(profile, id);

            all[id] = extend_ancestry(profile, all[node->parent], node->frame);
        }
    }
    return g_array_index(known, struct ancestry, stack);
}

/* clang spells these paths like /usr/bin/../lib/gcc/TARGET/12/../../../../include/c++. */
static bool is_system_header(const char *file)
{
    return file && (g_str_has_prefix(file, "/usr/include/") || strstr(file, "/include/c++/") ||
                    strstr(file, "/lib/gcc/") || strstr(file, "/lib/clang/"));
}

bool path_is_installed(const char *path)
{
    return strstr(path, "/site-packages/") || strstr(path, "/dist-packages/") ||
           strstr(path, "/lib/python3") || strstr(path, "/lib64/python3") ||
           g_str_has_prefix(path, "/usr/lib") || g_str_has_prefix(path, "/lib") ||
           g_str_has_prefix(path, "<frozen ") || g_str_has_prefix(path, "<__array_function__");
}

static bool is_users(const struct profile *profile, uint32_t stack)
{
    const struct frame *frame = stack_leaf(profile, stack);

    if (frame->origin != ORIGIN_PROGRAM || frame->hidden || frame->kind == FRAME_MARKER)
        return false;
    /* A script's own native code has lines. A region that is named by a line is not that line. */
    if (ancestry_of(profile, stack).has_script &&
        (frame->is_installed || (frame->is_python ? frame->kind != FRAME_FUNCTION : !frame->line)))
        return false;
    return frame->kind != FRAME_FUNCTION ||
           (!is_system_header(profile_string(profile, frame->file)) &&
            g_strcmp0(profile_string(profile, frame->function), "_start") != 0);
}

uint32_t place_user_stack(const struct profile *profile, uint32_t stack)
{
    while (stack && !is_users(profile, stack))
        stack = profile_stack(profile, stack)->parent;
    return stack;
}

uint32_t place_user_caller(const struct profile *profile, uint32_t stack)
{
    const struct frame *leaf = stack_leaf(profile, stack);

    if (leaf->kind == FRAME_FUNCTION && !g_strcmp0(profile_string(profile, leaf->function), "main"))
        return 0;
    return place_user_stack(profile, profile_stack(profile, stack)->parent);
}

uint32_t place_of_stack(const struct profile *profile, uint32_t stack)
{
    uint32_t user = place_user_stack(profile, stack);

    if (user)
        return profile_stack(profile, user)->frame;
    while (stack && (stack_leaf(profile, stack)->hidden ||
                     stack_leaf(profile, stack)->origin == ORIGIN_KERNEL))
        stack = profile_stack(profile, stack)->parent;
    return profile_stack(profile, stack)->frame;
}

uint32_t place_callee(const struct profile *profile, uint32_t stack)
{
    uint32_t user = place_user_stack(profile, stack);
    uint32_t callee = 0;

    for (; user && stack != user; stack = profile_stack(profile, stack)->parent) {
        const struct frame *frame = stack_leaf(profile, stack);

        if (!frame->hidden && (frame->origin == ORIGIN_SYSTEM || frame->origin == ORIGIN_MPI))
            callee = profile_stack(profile, stack)->frame;
    }
    return callee;
}

uint32_t place_mpi_call(const struct profile *profile, uint32_t stack)
{
    return ancestry_of(profile, stack).mpi_call;
}

bool place_is_in_mpi_call(const struct profile *profile, uint32_t stack)
{
    return ancestry_of(profile, stack).is_in_mpi_call;
}

bool place_lacks_callers(const struct profile *profile, uint32_t stack)
{
    uint32_t leaf = profile_stack(profile, stack)->frame;

    return ancestry_of(profile, stack).is_truncated ||
           (profile_frame(profile, leaf)->kind == FRAME_MARKER &&
            g_str_equal(place_function(profile, leaf), "[unknown]"));
}

uint32_t place_culprit(struct profile *profile, uint32_t stack)
{
    if (place_is_in_mpi_call(profile, stack))
        return profile_function_of(profile, place_mpi_call(profile, stack));
    return place_of_stack(profile, stack) ?: profile_intern_marker(profile, "[unknown]");
}

uint32_t place_region(struct profile *profile, uint32_t stack)
{
    while (stack && stack_leaf(profile, stack)->kind != FRAME_REGION)
        stack = profile_stack(profile, stack)->parent;
    return stack ? profile_region_of(profile, profile_stack(profile, stack)->frame) : 0;
}

bool place_is_under_python(const struct profile *profile, uint32_t stack)
{
    return ancestry_of(profile, stack).has_script;
}

bool place_has_python(const struct profile *profile)
{
    for (uint32_t id = 1; id < profile_frame_count(profile); id++) {
        if (profile_frame(profile, id)->is_python)
            return true;
    }
    return false;
}

bool place_is_nameless(const struct profile *profile, uint32_t frame)
{
    const char *module = profile_string(profile, profile_frame(profile, frame)->module);
    const char *function = place_function(profile, frame);

    return module && g_str_has_prefix(function, module) && function[strlen(module)] == '+';
}

bool place_is_nested(const struct profile *profile, uint32_t stack)
{
    return ancestry_of(profile, stack).regions == 2;
}

bool place_is_in_task(const struct profile *profile, uint32_t stack)
{
    return ancestry_of(profile, stack).has_task;
}

enum word_search {
    NOT_SEARCHED,
    HAS_WORD,
    HAS_NO_WORD,
};

static enum word_search search_name(const char *name, const char *const *words)
{
    for (; *words; words++) {
        if (strstr(name, *words))
            return HAS_WORD;
    }
    return HAS_NO_WORD;
}

/* An enum word_search for each string. */
static uint8_t *searches_for(const struct profile *profile, const char *const *words)
{
    GArray *searches = profile_attachment(profile, words);

    if (!searches) {
        searches = g_array_new(FALSE, TRUE, sizeof(uint8_t));
        profile_attach(profile, words, searches, (GDestroyNotify)g_array_unref);
    }
    if (searches->len < profile_string_count(profile))
        g_array_set_size(searches, profile_string_count(profile));
    return (uint8_t *)searches->data;
}

bool place_calls_any(const struct profile *profile, uint32_t stack, const char *const *words)
{
    uint8_t *searches = searches_for(profile, words);

    while (stack) {
        const struct stack *node = profile_stack(profile, stack);
        const struct frame *frame = profile_frame(profile, node->frame);

        if (frame->origin == ORIGIN_PROGRAM)
            return false;
        if (searches[frame->function] == NOT_SEARCHED)
            searches[frame->function] = search_name(place_function(profile, node->frame), words);
        if (searches[frame->function] == HAS_WORD)
            return true;
        stack = node->parent;
    }
    return false;
}

const char *place_function(const struct profile *profile, uint32_t frame)
{
    const char *name = profile_string(profile, profile_frame(profile, frame)->function);

    return name ? name : "[unknown]";
}

bool place_is_unattributed(const struct profile *profile, uint32_t frame)
{
    return profile_frame(profile, frame)->kind == FRAME_MARKER &&
           g_str_equal(place_function(profile, frame), "[unattributed]");
}

char *place_location(const struct profile *profile, uint32_t frame)
{
    const struct frame *place = profile_frame(profile, frame);
    const char *module = place->module ? profile_string(profile, place->module) : "";

    if (place->file && place->line) {
        g_autofree char *file = g_path_get_basename(profile_string(profile, place->file));

        /* One Python line can run several generated loops. */
        if (place->is_python && !place->module && place->address > 1)
            return g_strdup_printf("%s:%" PRIu32 "#%" PRIu64, file, place->line, place->address);
        return g_strdup_printf("%s:%" PRIu32, file, place->line);
    }
    if (place->address)
        return g_strdup_printf("%s+0x%" PRIx64, module, place->address);
    return g_strdup(module);
}

char *place_text(const struct profile *profile, uint32_t frame)
{
    const char *function = place_function(profile, frame);
    const struct frame *place = profile_frame(profile, frame);
    g_autofree char *location = place_location(profile, frame);

    if (!(place->file && place->line) && !place->address)
        return g_strdup(function);
    /* Of two addresses, the body's is the one that tells regions apart. */
    if (!place->line && place_is_nameless(profile, frame))
        return g_steal_pointer(&location);
    return g_strdup_printf("%s %s", function, location);
}
