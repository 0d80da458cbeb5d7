#include "annotate/annotation.h"

#include "base/error.h"
#include "binary/architecture.h"
#include "profile/hot_code.h"
#include "profile/place.h"
#include "query/names/spelling.h"
#include "query/stacks/visible.h"
#include "query/tally.h"

#define SMALLEST_PATH_SHARE 0.03

static const struct code_mark *mark_at(const struct profile *profile, guint index)
{
    return &g_array_index(profile_code_marks(profile), struct code_mark, index);
}

/* A body, if the name leaves out the rest of its function; else the function. */
static uint32_t subject_of(struct profile *profile, GHashTable *named, uint32_t frame)
{
    uint32_t function = profile_function_of(profile, frame);

    return profile_frame(profile, frame)->kind == FRAME_FUNCTION || frames_have(named, function)
               ? function
               : profile_region_of(profile, frame);
}

static GHashTable *frames_with_work(struct profile *profile)
{
    GHashTable *frames = g_hash_table_new(NULL, NULL);

    for (guint i = 0; i < profile_code_marks(profile)->len; i++) {
        const struct code_mark *mark = mark_at(profile, i);

        for (uint32_t at = mark->stack; mark->work_ns && at;
             at = profile_stack(profile, at)->parent) {
            uint32_t frame = profile_stack(profile, at)->frame;

            g_hash_table_add(frames, GUINT_TO_POINTER(frame));
            g_hash_table_add(frames, GUINT_TO_POINTER(profile_function_of(profile, frame)));
        }
    }
    return frames;
}

static uint32_t hottest_named(struct profile *profile, const char *wanted)
{
    g_autoptr(GHashTable) sampled = frames_with_work(profile);
    g_autoptr(GHashTable) named = spelling_find(profile, wanted, frame_is_among, sampled);
    g_autoptr(Tally) subjects = tally_new();

    for (guint i = 0; i < profile_code_marks(profile)->len; i++) {
        const struct code_mark *mark = mark_at(profile, i);
        uint32_t at = mark->work_ns ? mark->stack : 0;

        while (at && !frames_have(named, profile_stack(profile, at)->frame))
            at = profile_stack(profile, at)->parent;
        if (at)
            tally_add(subjects, subject_of(profile, named, profile_stack(profile, at)->frame),
                      mark->work_ns);
    }
    return tally_largest(subjects).id;
}

/* What a system header inlines counts for the user's function around it. */
static uint32_t hottest(struct profile *profile)
{
    g_autoptr(Tally) functions = tally_new();

    for (guint i = 0; i < profile_code_marks(profile)->len; i++) {
        const struct code_mark *mark = mark_at(profile, i);
        uint32_t place = mark->work_ns ? place_of_stack(profile, mark->stack) : 0;

        if (place)
            tally_add(functions, profile_function_of(profile, place), mark->work_ns);
    }
    return tally_largest(functions).id;
}

static bool is_subject(const struct annotation *annotation, uint32_t frame)
{
    struct profile *profile = annotation->profile;
    bool is_function = profile_frame(profile, annotation->subject)->kind == FRAME_FUNCTION;

    return annotation->subject ==
           (is_function ? profile_function_of(profile, frame) : profile_region_of(profile, frame));
}

/* The part of a stack that ends in its innermost frame of the subject, or 0. */
static uint32_t stack_of_subject(const struct annotation *annotation, uint32_t stack)
{
    while (stack && !is_subject(annotation, profile_stack(annotation->profile, stack)->frame))
        stack = profile_stack(annotation->profile, stack)->parent;
    return stack;
}

/* Whether the time is the subject's own goes by the sample, as it does in the report. */
static void add_to_line(struct annotation *annotation, const struct listed_instruction *listed,
                        const struct listed_instruction *cause)
{
    const struct profile *profile = annotation->profile;
    uint32_t number = profile_frame(profile, cause->place)->line;
    struct annotated_line *line = NULL;

    for (guint i = 0; i < annotation->lines->len && !line; i++) {
        struct annotated_line *known = &g_array_index(annotation->lines, struct annotated_line, i);

        line = profile_frame(profile, known->place)->line == number ? known : NULL;
    }
    if (!line) {
        g_array_append_vals(annotation->lines, &(struct annotated_line){.place = cause->place}, 1);
        line = &g_array_index(annotation->lines, struct annotated_line, annotation->lines->len - 1);
    }
    *(listed->inlined ? &line->inlined_ns : &line->self_ns) += listed->work_ns;
    *(listed->inlined ? &annotation->inlined_ns : &annotation->self_ns) += listed->work_ns;
}

static void add_listing(struct annotation *annotation, uint32_t entry_part)
{
    const struct profile *profile = annotation->profile;
    struct code_listing *listing = code_listing_new(profile, entry_part);

    for (guint i = 0; i < listing->instructions->len; i++) {
        struct listed_instruction *listed = listing_at(listing, i);
        uint32_t own = stack_of_subject(annotation, listed->stack);

        listed->place = profile_stack(profile, own)->frame;
        if (own && own != listed->stack)
            listed->inlined = profile_stack(profile, listed->stack)->frame;
        if (!own || !listed->work_ns)
            continue;

        struct listed_instruction *cause =
            listed->follows_cause && listed[-1].place ? listed - 1 : listed;
        cause->caused_ns += listed->work_ns;
        add_to_line(annotation, listed, cause);
    }
    g_ptr_array_add(annotation->listings, listing);
}

static void add_listings(struct annotation *annotation)
{
    const struct profile *profile = annotation->profile;
    g_autoptr(Tally) by_part = tally_new();

    for (guint i = 0; i < profile_code_marks(profile)->len; i++) {
        const struct code_mark *mark = mark_at(profile, i);

        if (mark->work_ns && stack_of_subject(annotation, mark->stack))
            tally_add(by_part, profile_code_part(profile, mark->part)->entry_part ?: mark->part,
                      mark->work_ns);
    }
    g_autoptr(GArray) parts = tally_sorted(by_part);
    for (guint i = 0; i < parts->len; i++)
        add_listing(annotation, g_array_index(parts, struct share, i).id);
}

static void compare_with_totals(struct annotation *annotation)
{
    struct profile *profile = annotation->profile;
    g_autoptr(VisibleStacks) visible = visible_stacks_new(profile, false);
    uint64_t self_ns = 0;

    for (guint i = 0; i < profile->totals->len; i++) {
        const struct total *total = &g_array_index(profile->totals, struct total, i);
        const struct context *context = profile_context(profile, total->context);

        if (context->measure != MEASURE_TIME || context->state != STATE_WORK)
            continue;
        annotation->all_work_ns += total->amount;
        uint32_t stack = visible_frames(visible, context->stack);
        if (stack && is_subject(annotation, profile_stack(profile, stack)->frame))
            self_ns += total->amount;
    }
    annotation->unlisted_ns = self_ns - MIN(self_ns, annotation->self_ns);
}

static int hottest_line_first(const void *left, const void *right)
{
    const struct annotated_line *a = left;
    const struct annotated_line *b = right;

    return largest_first(a->self_ns + a->inlined_ns, b->self_ns + b->inlined_ns);
}

static int hottest_path_first(const void *left, const void *right)
{
    return largest_first(((const struct hot_path *)left)->work_ns,
                         ((const struct hot_path *)right)->work_ns);
}

static bool is_python(const struct profile *profile, uint32_t frame, G_GNUC_UNUSED const void *data)
{
    return profile_frame(profile, frame)->is_python;
}

static uint32_t choose_subject(struct profile *profile, const char *wanted, GError **error)
{
    uint32_t subject = wanted ? hottest_named(profile, wanted) : hottest(profile);
    g_autoptr(GHashTable) scripts =
        !subject && wanted ? spelling_find(profile, wanted, is_python, NULL) : NULL;

    if (scripts && g_hash_table_size(scripts))
        fail(error,
             "'%s' is Python, and annotate shows machine code\n"
             "`ompbpf export -f html --source` shows the time of its lines",
             wanted);
    else if (!subject && wanted)
        fail(error,
             "the profile has no sampled code of a function or region named '%s'\n"
             "`ompbpf report` lists the functions; code is kept for those with self time",
             wanted);
    else if (!subject)
        fail(error, "the profile has no code to annotate: no sample found the program working in "
                    "user mode\n`ompbpf report` says where its threads were");
    return subject;
}

struct annotation *annotation_new(struct profile *profile, const char *wanted, GError **error)
{
    const char *architecture = profile_architecture(profile);

    if (!g_str_equal(architecture, native_architecture)) {
        fail(error,
             "the profile's code is for %s, and this ompbpf decodes only %s\n"
             "annotate it with an ompbpf for %s; the other commands read it here",
             architecture, native_architecture, architecture);
        return NULL;
    }
    uint32_t subject = choose_subject(profile, wanted, error);
    if (!subject)
        return NULL;
    struct annotation *annotation = g_new(struct annotation, 1);
    *annotation = (struct annotation){
        .profile = profile,
        .subject = subject,
        .listings = g_ptr_array_new_with_free_func((GDestroyNotify)code_listing_free),
        .lines = g_array_new(false, false, sizeof(struct annotated_line)),
        .paths = hot_paths_new(),
    };
    add_listings(annotation);
    compare_with_totals(annotation);
    for (guint i = 0; i < annotation->listings->len; i++)
        hot_paths_find(profile, annotation->listings->pdata[i],
                       (uint64_t)(SMALLEST_PATH_SHARE * (double)annotation_work_ns(annotation)),
                       annotation->paths);
    g_array_sort(annotation->lines, hottest_line_first);
    g_array_sort(annotation->paths, hottest_path_first);
    return annotation;
}

void annotation_free(struct annotation *annotation)
{
    if (!annotation)
        return;
    g_array_unref(annotation->paths);
    g_array_unref(annotation->lines);
    g_ptr_array_unref(annotation->listings);
    g_free(annotation);
}
