/*
 * A stripped library's regions have only addresses, and a JIT compiler runs all of its loops
 * through one region. Under Python, such a region takes the name of the line that called it.
 */
#include "base/intern.h"
#include "openmp/snapshot/attribution.h"
#include "profile/place.h"

struct generated_call {
    uint64_t python_caller;
    uint64_t address; /* 0 in the key that counts the line's calls */
};

struct caller_names {
    GHashTable *last_names; /* by the body's frame, and by the address of generated code */
    struct intern_table *calls;
    GArray *numbers; /* uint32_t, by a call's id */
};

void caller_names_free(struct caller_names *names)
{
    if (!names)
        return;
    g_hash_table_unref(names->last_names);
    intern_table_free(names->calls);
    g_array_unref(names->numbers);
    g_free(names);
}

static struct caller_names *names_of(struct attribution *attribution)
{
    if (!attribution->caller_names) {
        attribution->caller_names = g_new(struct caller_names, 1);
        *attribution->caller_names = (struct caller_names){
            g_hash_table_new(NULL, NULL), intern_table_new(sizeof(struct generated_call)),
            g_array_new(FALSE, TRUE, sizeof(uint32_t))};
    }
    return attribution->caller_names;
}

/* Generated code moves from run to run, so a line's loops are numbered as they are met. */
static uint32_t number_of(struct caller_names *names, const struct opened_region *fork)
{
    uint32_t line = intern(names->calls, &(struct generated_call){fork->python_caller, 0});
    uint32_t call =
        intern(names->calls, &(struct generated_call){fork->python_caller, fork->generated_caller});
    uint32_t *numbers =
        (uint32_t *)g_array_set_size(names->numbers, intern_count(names->calls))->data;

    if (!numbers[call])
        numbers[call] = ++numbers[line];
    return numbers[call];
}

static struct frame moved_to(struct frame frame, const struct frame *line)
{
    frame.function = line->function;
    frame.file = line->file;
    frame.line = frame.pragma_line = line->line ?: line->function_line;
    frame.function_line = line->function_line;
    frame.is_python = true;
    frame.is_installed = line->is_installed;
    return frame;
}

static uint32_t name_by_caller(struct attribution *attribution, const struct team *team)
{
    struct profile *profile = attribution->profile;
    const struct opened_region *fork = team->fork;
    struct frame region = moved_to(*profile_frame(profile, team->region),
                                   profile_frame(profile, fork->python_caller));

    if (fork->generated_caller) {
        region.module = 0;
        region.address = number_of(names_of(attribution), fork);
    } else if (!place_is_nameless(profile, team->region)) {
        return team->region;
    }
    return profile_intern_frame(profile, &region);
}

void name_regions_by_callers(struct attribution *attribution)
{
    for (size_t i = 0; i < attribution->team_count; i++) {
        struct team *team = &attribution->teams[i];
        void *body = GUINT_TO_POINTER(team->region);
        void *loop = team->fork && team->fork->generated_caller
                         ? GSIZE_TO_POINTER(team->fork->generated_caller)
                         : body;
        uint32_t name = 0;

        if (team->fork && team->fork->python_caller) {
            name = name_by_caller(attribution, team);
            g_hash_table_insert(names_of(attribution)->last_names, body, GUINT_TO_POINTER(name));
            g_hash_table_insert(names_of(attribution)->last_names, loop, GUINT_TO_POINTER(name));
        } else if (attribution->caller_names) {
            name =
                GPOINTER_TO_UINT(g_hash_table_lookup(attribution->caller_names->last_names, loop));
        }
        team->is_renamed = name && name != team->region;
        team->region = name ?: team->region;
    }
}

void name_constructs_by_callers(struct attribution *attribution)
{
    struct profile *profile = attribution->profile;

    for (size_t i = 0; attribution->caller_names && i < attribution->count; i++) {
        struct thread_view *view = &attribution->views[i];

        if (!view->team || !view->team->is_renamed || view->construct == view->team->region)
            continue;

        const struct frame *region = profile_frame(profile, view->team->region);
        struct frame construct = moved_to(*profile_frame(profile, view->construct), region);

        /* The loop of the compiler's launcher says nothing of the generated one. */
        if (!region->module)
            view->construct = view->team->region;
        else if (place_is_nameless(profile, view->construct))
            view->construct = profile_intern_frame(profile, &construct);
    }
}
