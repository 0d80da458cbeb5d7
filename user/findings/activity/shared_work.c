#include "findings/activity/shared_work.h"

#include "profile/place.h"
#include "query/sharing.h"

/* One line of source. */
struct contended_line {
    uint64_t work_ns;
    uint64_t shared_ns;
    uint32_t place;
};

/* The work of one function, or of one body in it. */
struct function_work {
    double all_ns;
    double seen_ns; /* at such accesses */
    double most_ns; /* of any one of its totals, and that one's place */
    uint32_t place;
};

struct shared_work {
    struct profile *profile;
    GHashTable *contended; /* a frame -> struct contended_line */
    GHashTable *functions; /* a function's frame -> struct function_work */
};

static void *leaf_key(const struct profile *profile, uint32_t stack)
{
    return GUINT_TO_POINTER(profile_stack(profile, stack)->frame);
}

static void add_access(struct shared_work *work, const struct shared_access *access, uint32_t place)
{
    void *key = leaf_key(work->profile, profile_context(work->profile, access->context)->stack);
    struct contended_line *line = g_hash_table_lookup(work->contended, key);

    if (!line) {
        line = g_new0(struct contended_line, 1);
        line->place = place;
        g_hash_table_insert(work->contended, key, line);
    }
    line->shared_ns += access->work_ns;
}

/*
 * A store is buffered, and the thread goes on while the line is fetched. But the store of an update
 * waits for the line that its load has just lost. Both are then made by one line of source.
 */
static void add_plain_accesses(struct shared_work *work, GArray *lines, GHashTable *loading,
                               bool are_stores)
{
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL); /* of each cause's worst line */

    for (guint i = 0; i < lines->len; i++) {
        const struct shared_line *line = shared_line_at(lines, i);
        void *cause = GUINT_TO_POINTER(line->cause);

        if (!g_hash_table_contains(places, cause))
            g_hash_table_insert(places, cause, GUINT_TO_POINTER(line->place));
        for (guint j = 0; j < line->accesses->len; j++) {
            const struct shared_access *access =
                &g_array_index(line->accesses, struct shared_access, j);
            void *source = leaf_key(work->profile, access->source);

            if (access->is_atomic || access->only_stores != are_stores)
                continue;
            if (!are_stores)
                g_hash_table_add(loading, source);
            if (g_hash_table_contains(loading, source))
                add_access(work, access, GPOINTER_TO_UINT(g_hash_table_lookup(places, cause)));
        }
    }
}

static void add_atomics(struct shared_work *work)
{
    const GArray *accesses = profile_shared_accesses(work->profile);

    for (guint i = 0; i < accesses->len; i++) {
        const struct shared_access *access = &g_array_index(accesses, struct shared_access, i);

        if (access->is_atomic)
            add_access(work, access, place_of_access(work->profile, access));
    }
}

static double seen_part(const struct shared_work *work, uint32_t stack, uint32_t *place)
{
    const struct contended_line *line =
        g_hash_table_lookup(work->contended, leaf_key(work->profile, stack));

    if (!line)
        return 0;
    *place = line->place;
    return (double)line->shared_ns / (double)MAX(MAX(line->work_ns, line->shared_ns), 1);
}

static void *function_key(const struct shared_work *work, uint32_t stack)
{
    uint32_t frame = profile_stack(work->profile, stack)->frame;
    enum frame_kind kind = profile_frame(work->profile, frame)->kind;

    return GUINT_TO_POINTER(kind == FRAME_REGION || kind == FRAME_TASK
                                ? profile_region_of(work->profile, frame)
                                : profile_function_of(work->profile, frame));
}

static void add_to_line(struct shared_work *work, uint32_t stack, uint64_t ns)
{
    struct contended_line *line =
        g_hash_table_lookup(work->contended, leaf_key(work->profile, stack));

    if (line)
        line->work_ns += ns;
}

static void add_to_function(struct shared_work *work, uint32_t stack, uint64_t ns)
{
    struct function_work *function =
        g_hash_table_lookup(work->functions, function_key(work, stack));
    uint32_t place = 0;
    double seen_ns = (double)ns * seen_part(work, stack, &place);

    if (!function) {
        function = g_new0(struct function_work, 1);
        g_hash_table_insert(work->functions, function_key(work, stack), function);
    }
    function->all_ns += (double)ns;
    function->seen_ns += seen_ns;
    function->place = seen_ns > function->most_ns ? place : function->place;
    function->most_ns = MAX(function->most_ns, seen_ns);
}

static void add_all_work(struct shared_work *work,
                         void (*add)(struct shared_work *, uint32_t, uint64_t))
{
    for (guint i = 0; i < work->profile->totals->len; i++) {
        const struct total *total = &g_array_index(work->profile->totals, struct total, i);
        const struct context *context = profile_context(work->profile, total->context);

        if (context->measure == MEASURE_TIME && context->state == STATE_WORK && context->stack)
            add(work, context->stack, total->amount);
    }
}

struct shared_work *shared_work_new(struct profile *profile)
{
    struct shared_work *work = g_new(struct shared_work, 1);
    g_autoptr(GArray) lines = sharing_lines(profile);
    g_autoptr(GHashTable) loading = g_hash_table_new(NULL, NULL);

    *work = (struct shared_work){profile, g_hash_table_new_full(NULL, NULL, NULL, g_free),
                                 g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    add_plain_accesses(work, lines, loading, false);
    add_plain_accesses(work, lines, loading, true);
    add_atomics(work);
    if (g_hash_table_size(work->contended)) {
        add_all_work(work, add_to_line);
        add_all_work(work, add_to_function);
    }
    return work;
}

void shared_work_free(struct shared_work *work)
{
    g_hash_table_unref(work->contended);
    g_hash_table_unref(work->functions);
    g_free(work);
}

/*
 * An update fetches its line to load, and can have to fetch it again to store. Only the first wait
 * shows at the access. The second, at most as long, shows wherever the store buffer runs full.
 */
double shared_work_part(const struct shared_work *work, uint32_t stack, uint32_t *place)
{
    const struct function_work *function =
        stack && g_hash_table_size(work->functions)
            ? g_hash_table_lookup(work->functions, function_key(work, stack))
            : NULL;

    if (!function || function->seen_ns <= 0)
        return 0;
    *place = function->place;

    double seen = seen_part(work, stack, place);
    return seen +
           (1 - seen) * MIN(function->seen_ns / MAX(function->all_ns - function->seen_ns, 1), 1);
}
