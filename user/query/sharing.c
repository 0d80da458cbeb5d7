#include "query/sharing.h"

#include <string.h>

#include "profile/place.h"

/* Each meeting is two samples or more. */
#define FEWEST_SIMULTANEOUS 6
#define SMALLEST_SHARE 0.01
/* Threads that pick their bytes at random meet on the same ones at least this often. */
#define SMALLEST_OVERLAP 0.01
#define MAX_NAMED_VARIABLES 3

static int compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int by_process_and_address(const void *left, const void *right, void *profile)
{
    const struct shared_access *a = left;
    const struct shared_access *b = right;

    return compare(profile_thread(profile, a->thread)->process,
                   profile_thread(profile, b->thread)->process)
               ?: compare(a->address, b->address) ?: compare(a->thread, b->thread);
}

static const struct shared_access *access_at(GArray *accesses, guint index)
{
    return &g_array_index(accesses, struct shared_access, index);
}

static struct line_use *use_like(GArray *uses, const struct line_use *wanted)
{
    for (guint i = uses->len; i--;) {
        struct line_use *use = &g_array_index(uses, struct line_use, i);

        if (use->offset != wanted->offset)
            break;
        if (use->size == wanted->size && use->place == wanted->place)
            return use;
    }
    struct line_use added = *wanted;
    added.threads = g_array_new(false, false, sizeof(uint32_t));
    g_array_append_val(uses, added);
    return &g_array_index(uses, struct line_use, uses->len - 1);
}

static void add_use(struct shared_line *line, const struct shared_access *access, uint32_t place)
{
    struct line_use *use = use_like(line->uses, &(struct line_use){
                                                    .offset = access->address - line->address,
                                                    .size = access->size,
                                                    .name = access->name,
                                                    .place = place,
                                                });
    GArray *threads = use->threads;

    use->writes |= access->writes;
    use->work_ns += access->work_ns;
    if (!threads->len || g_array_index(threads, uint32_t, threads->len - 1) != access->thread)
        g_array_append_val(threads, access->thread);
}

/* Most of the time is on bytes that several threads use, and not merely one after the other. */
static bool is_true_sharing(const struct shared_line *line)
{
    uint32_t first_user[CACHE_LINE_SIZE] = {0};
    uint64_t common_bytes = 0;
    uint64_t common_ns = 0;
    uint64_t overlap_ns = 0;

    for (guint i = 0; i < line->accesses->len; i++) {
        const struct shared_access *access = access_at(line->accesses, i);
        uint64_t bytes = cache_line_bytes(access->address, access->size);

        for (unsigned byte = 0; byte < CACHE_LINE_SIZE; byte++) {
            if (!(bytes >> byte & 1))
                continue;
            first_user[byte] = first_user[byte] ?: access->thread + 1;
            common_bytes |= (uint64_t)(first_user[byte] != access->thread + 1) << byte;
        }
    }
    for (guint i = 0; i < line->accesses->len; i++) {
        const struct shared_access *access = access_at(line->accesses, i);

        overlap_ns += access->overlap_ns;
        if (common_bytes & cache_line_bytes(access->address, access->size))
            common_ns += access->work_ns;
    }
    return common_ns > line->work_ns / 2 &&
           (double)overlap_ns >= SMALLEST_OVERLAP * (double)line->work_ns;
}

/* "counts" for "counts[3].hits", "a(2,1)" or "counts+0x18". */
static char *variable_of(const char *expression)
{
    const char *last_scope = g_strrstr(expression, "::");
    const char *name = last_scope ?: expression;

    return g_strndup(expression, name - expression + strcspn(name, "[(.%+"));
}

/* The one member or element that all use, or else their variables. */
static char *name_of(const struct profile *profile, const struct tally *names)
{
    g_autoptr(GArray) sorted = tally_sorted(names);
    g_autoptr(GPtrArray) variables = g_ptr_array_new_null_terminated(0, g_free, true);

    if (sorted->len <= 1)
        return g_strdup(profile_string(profile, tally_largest(names).id));
    for (guint i = 0; i < sorted->len && variables->len < MAX_NAMED_VARIABLES; i++) {
        g_autofree char *variable =
            variable_of(profile_string(profile, g_array_index(sorted, struct share, i).id));

        if (!g_ptr_array_find_with_equal_func(variables, variable, g_str_equal, NULL))
            g_ptr_array_add(variables, g_steal_pointer(&variable));
    }
    return g_strjoinv(", ", (char **)variables->pdata);
}

/* The sample's own line is often the next one. It serves where a system header made the access. */
uint32_t place_of_access(const struct profile *profile, const struct shared_access *access)
{
    return place_of_stack(profile, place_user_stack(profile, access->source)
                                       ?: profile_context(profile, access->context)->stack);
}

static void describe(struct profile *profile, struct shared_line *line)
{
    g_autoptr(GHashTable) threads = g_hash_table_new(NULL, NULL);
    g_autoptr(Tally) places = tally_new();
    g_autoptr(Tally) names = tally_new();

    for (guint i = 0; i < line->accesses->len; i++) {
        const struct shared_access *access = access_at(line->accesses, i);
        uint32_t place = place_of_access(profile, access);

        add_use(line, access, place);
        tally_add(places, place, access->work_ns);
        if (access->name)
            tally_add(names, access->name, access->work_ns);
        g_hash_table_add(threads, GUINT_TO_POINTER(access->thread));
        line->work_ns += access->work_ns;
        line->simultaneous += access->simultaneous;
    }
    line->threads = g_hash_table_size(threads);
    line->place = tally_largest(places).id;
    line->is_true = is_true_sharing(line);
    line->name = name_of(profile, names);
    g_autofree char *cause = line->name
                                 ? variable_of(profile_string(profile, tally_largest(names).id))
                                 : place_text(profile, line->place);
    line->cause = profile_intern_string(profile, cause);
}

static void clear_use(void *use)
{
    g_array_unref(((struct line_use *)use)->threads);
}

static void clear_line(void *data)
{
    struct shared_line *line = data;

    g_free(line->name);
    g_array_unref(line->uses);
    g_array_unref(line->accesses);
}

static GArray *group_by_line(struct profile *profile)
{
    g_autoptr(GArray) accesses = g_array_new(false, false, sizeof(struct shared_access));
    GArray *stored = profile_shared_accesses(profile);
    GArray *lines = g_array_new(false, true, sizeof(struct shared_line));
    struct shared_line *line = NULL;

    g_array_set_clear_func(lines, clear_line);
    g_array_append_vals(accesses, stored->data, stored->len);
    g_array_sort_with_data(accesses, by_process_and_address, profile);
    for (guint i = 0; i < accesses->len; i++) {
        const struct shared_access *access = access_at(accesses, i);
        uint32_t process = profile_thread(profile, access->thread)->process;

        if (!access->size)
            continue;
        if (!line || line->process != process || line->address != cache_line_of(access->address)) {
            g_array_set_size(lines, lines->len + 1);
            line = &g_array_index(lines, struct shared_line, lines->len - 1);
            line->process = process;
            line->address = cache_line_of(access->address);
            line->accesses = g_array_new(false, false, sizeof(struct shared_access));
            line->uses = g_array_new(false, false, sizeof(struct line_use));
            g_array_set_clear_func(line->uses, clear_use);
        }
        g_array_append_vals(line->accesses, access, 1);
    }
    return lines;
}

static uint64_t all_work_ns(const struct profile *profile)
{
    uint64_t sum = 0;

    for (guint i = 0; i < profile->totals->len; i++) {
        const struct total *total = &g_array_index(profile->totals, struct total, i);
        const struct context *context = profile_context(profile, total->context);

        if (context->measure == MEASURE_TIME && context->state == STATE_WORK)
            sum += total->amount;
    }
    return sum;
}

static int by_work(const void *left, const void *right)
{
    return largest_first(((const struct shared_line *)left)->work_ns,
                         ((const struct shared_line *)right)->work_ns);
}

GArray *sharing_lines(struct profile *profile)
{
    GArray *lines = group_by_line(profile);
    g_autoptr(Tally) work = tally_new();
    g_autoptr(Tally) simultaneous = tally_new();
    double least_ns = SMALLEST_SHARE * (double)all_work_ns(profile);

    for (guint i = 0; i < lines->len; i++) {
        struct shared_line *line = &g_array_index(lines, struct shared_line, i);

        describe(profile, line);
        tally_add(work, line->cause, line->work_ns);
        tally_add(simultaneous, line->cause, line->simultaneous);
    }
    for (guint i = lines->len; i--;) {
        uint32_t cause = shared_line_at(lines, i)->cause;

        if (tally_get(simultaneous, cause) < FEWEST_SIMULTANEOUS ||
            (double)tally_get(work, cause) < least_ns)
            g_array_remove_index_fast(lines, i);
    }
    g_array_sort(lines, by_work);
    return lines;
}
