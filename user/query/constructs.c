#include "query/constructs.h"

#include "query/tally.h"

struct construct_sums {
    GHashTable *rows; /* a frame -> struct construct_summary */
    uint64_t thread_ns;
};

struct construct_sums *construct_sums_new(void)
{
    struct construct_sums *sums = g_new0(struct construct_sums, 1);

    sums->rows = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return sums;
}

void construct_sums_free(struct construct_sums *sums)
{
    g_hash_table_unref(sums->rows);
    g_free(sums);
}

void construct_sums_add(struct construct_sums *sums, const struct context *context, uint64_t ns)
{
    void *key = GUINT_TO_POINTER(context->construct);
    struct construct_summary *row = g_hash_table_lookup(sums->rows, key);

    sums->thread_ns += ns;
    if (!context->construct)
        return;
    if (!row) {
        row = g_new0(struct construct_summary, 1);
        row->region = context->region;
        row->construct = context->construct;
        g_hash_table_insert(sums->rows, key, row);
    }
    row->states.ns[context->state] += ns;
}

static int by_time(const void *left_row, const void *right_row)
{
    const struct construct_summary *left = left_row, *right = right_row;
    int order = largest_first(left->wall_ns, right->wall_ns);

    return order ? order : largest_first(right->construct, left->construct);
}

void constructs_sort(GArray *rows)
{
    g_array_sort(rows, by_time);
}

GArray *construct_sums_finish(const struct construct_sums *sums, uint64_t region_wall_ns)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct construct_summary));
    GHashTableIter iterator;
    void *sum;

    g_hash_table_iter_init(&iterator, sums->rows);
    while (g_hash_table_iter_next(&iterator, NULL, &sum)) {
        struct construct_summary row = *(struct construct_summary *)sum;

        row.wall_ns =
            (unsigned __int128)region_wall_ns * states_total(&row.states) / MAX(sums->thread_ns, 1);
        g_array_append_val(rows, row);
    }
    constructs_sort(rows);
    return rows;
}

const char *construct_kind_name(const struct frame *construct)
{
    static const char *const names[CONSTRUCT_KIND_COUNT] = {"body",     "loop",     "single",
                                                            "sections", "taskloop", "barrier"};

    return names[construct->construct];
}

const char *construct_schedule_name(const struct frame *construct)
{
    static const char *const names[SCHEDULE_COUNT] = {NULL,     "static",  "dynamic",
                                                      "guided", "runtime", "auto"};

    return names[construct->schedule];
}

char *construct_description(const struct frame *construct)
{
    GString *text = g_string_new(construct_kind_name(construct));

    if (construct->schedule)
        g_string_append_printf(text, " %s", construct_schedule_name(construct));
    if (construct->chunk)
        g_string_append_printf(text, ",%u", construct->chunk);
    return g_string_free(text, FALSE);
}
