#include "query/selection.h"

#include <string.h>

#include "base/error.h"
#include "base/intern.h"
#include "profile/place.h"
#include "query/list.h"
#include "query/mpi/rank_blame.h"

static bool is_number(const char *text, int64_t number)
{
    gint64 value;

    return g_ascii_string_to_signed(text, 10, 0, G_MAXINT32, &value, NULL) && value == number;
}

/* One of the filter's lists: what its entries name, and how. */
struct list_kind {
    const char *refusal;
    const char *rows;
    bool (*names)(const struct list_entry *entry, const struct profile *profile, guint row);
    bool of_threads;
};

static bool names_pid(const struct list_entry *entry, const struct profile *profile, guint row)
{
    return list_entry_has(entry, profile_process(profile, row)->pid);
}

static bool names_rank(const struct list_entry *entry, const struct profile *profile, guint row)
{
    return list_entry_has(entry, profile_process(profile, row)->rank);
}

static bool names_thread(const struct list_entry *entry, const struct profile *profile, guint row)
{
    const struct thread *thread = profile_thread(profile, row);

    return list_entry_has(entry, thread->tid) || list_entry_has(entry, thread->thread_num) ||
           g_strcmp0(profile_string(profile, thread->name), entry->text) == 0;
}

static const struct list_kind pid_list = {"no process has the pid", "processes", names_pid, false};
static const struct list_kind rank_list = {"no process has the rank", "processes", names_rank,
                                           false};
static const struct list_kind thread_list = {"no thread matches", "threads", names_thread, true};

static guint row_count(const struct list_kind *kind, const struct profile *profile)
{
    return kind->of_threads ? profile->threads->len : profile->processes->len;
}

/* Marks the rows that an entry names, unless named is NULL. Returns whether there are any. */
static bool mark_rows(const struct list_kind *kind, const struct list_entry *entry,
                      const struct profile *profile, bool *named)
{
    bool found = false;

    for (guint row = 0; profile && row < row_count(kind, profile); row++) {
        if (!kind->names(entry, profile, row))
            continue;
        found = true;
        if (named)
            named[row] = true;
    }
    return found;
}

/* libgomp does not tell them, and nor does libomp without the shim. */
static bool lacks_thread_numbers(const struct profile *profile)
{
    for (guint row = 0; row < profile->threads->len; row++) {
        if (profile_thread(profile, row)->thread_num != UNKNOWN)
            return false;
    }
    return true;
}

/* Which rows a list names; all, if it is NULL. Returns NULL if an entry names nothing. */
static bool *named_rows(const struct list_kind *kind, const char *text,
                        const struct profile *profile, const struct profile *partner,
                        GError **error)
{
    g_autoptr(GArray) list = list_parse(text);
    g_autofree bool *named = g_new(bool, row_count(kind, profile) + 1);

    memset(named, !list, row_count(kind, profile) + 1);
    for (guint i = 0; list && i < list->len; i++) {
        const struct list_entry *entry = list_entry(list, i);

        if (!mark_rows(kind, entry, profile, named) && !mark_rows(kind, entry, partner, NULL)) {
            const char *quote = entry->is_numbers ? "" : "'";
            bool needs_ids = kind->of_threads && entry->is_numbers && lacks_thread_numbers(profile);

            fail(error, "%s %s%s%s\n%s`ompbpf report` lists the %s", kind->refusal, quote,
                 entry->text, quote,
                 needs_ids ? "this profile has no OpenMP thread numbers, so give thread ids; " : "",
                 kind->rows);
            return NULL;
        }
    }
    return g_steal_pointer(&named);
}

static bool select_processes(struct selection *selection, const struct filter *filter,
                             GError **error)
{
    const struct profile *profile = selection->profile;
    g_autofree bool *by_pid = named_rows(&pid_list, filter->pids, profile, filter->partner, error);
    bool found = false;

    if (by_pid)
        selection->process_passes =
            named_rows(&rank_list, filter->ranks, profile, filter->partner, error);
    if (!selection->process_passes)
        return false;
    for (guint i = 0; i < profile->processes->len; i++) {
        selection->process_passes[i] &= by_pid[i];
        found |= selection->process_passes[i];
    }
    return found || fail(error, "no process has %s %s\n`ompbpf report` lists the processes",
                         filter->pids && filter->ranks ? "that rank and the pid"
                         : filter->pids                ? "the pid"
                                                       : "the rank",
                         filter->pids ?: filter->ranks);
}

/* Also narrows the processes to those that have one of the threads. */
static bool select_threads(struct selection *selection, const struct filter *filter, GError **error)
{
    const struct profile *profile = selection->profile;
    g_autofree bool *allowed = g_steal_pointer(&selection->process_passes);
    bool found = false;

    selection->process_passes = g_new0(bool, profile->processes->len + 1);
    selection->thread_passes =
        named_rows(&thread_list, filter->threads, profile, filter->partner, error);
    if (!selection->thread_passes)
        return false;
    for (guint i = 0; i < profile->threads->len; i++) {
        uint32_t process = profile_thread(profile, i)->process;

        selection->thread_passes[i] &= !allowed || allowed[process];
        if (selection->thread_passes[i])
            found = selection->process_passes[process] = true;
    }
    return found || fail(error, "no thread matches '%s'\n`ompbpf report` lists the threads",
                         filter->threads);
}

static bool is_path_suffix(const char *path, const char *suffix)
{
    if (!path || !g_str_has_suffix(path, suffix))
        return false;
    size_t start = strlen(path) - strlen(suffix);
    return start == 0 || path[start - 1] == '/';
}

bool selection_names_place(const struct profile *profile, const char *wanted, uint32_t frame)
{
    const struct frame *place = profile_frame(profile, frame);
    const char *function = profile_string(profile, place->function);
    const char *colon = strrchr(wanted, ':');
    g_autofree char *location = place_location(profile, frame);

    if (g_strcmp0(function, wanted) == 0 || g_str_equal(location, wanted))
        return true;
    if (!colon || !is_number(colon + 1, place->line))
        return false;
    g_autofree char *name = g_strndup(wanted, colon - wanted);
    return g_strcmp0(function, name) == 0 ||
           is_path_suffix(profile_string(profile, place->file), name);
}

static bool select_regions(struct selection *selection, const char *wanted, GError **error)
{
    const struct profile *profile = selection->profile;

    selection->regions = g_hash_table_new(NULL, NULL);
    for (uint32_t id = 1; id < profile_context_count(profile); id++) {
        uint32_t region = profile_context(profile, id)->region;

        if (region && selection_names_place(profile, wanted, region))
            g_hash_table_add(selection->regions, GUINT_TO_POINTER(region));
    }
    return g_hash_table_size(selection->regions) > 0 ||
           fail(error, "no region matches '%s'\ngive a FUNCTION or FILE:LINE from `ompbpf report`",
                wanted);
}

/* Every filter but the time range. */
static bool passes(const void *data, uint32_t thread, uint32_t context)
{
    const struct selection *selection = data;
    const struct context *charged = profile_context(selection->profile, context);
    uint32_t process = profile_thread(selection->profile, thread)->process;

    if (selection->process_passes && !selection->process_passes[process])
        return false;
    if (selection->thread_passes && !selection->thread_passes[thread] &&
        charged->measure != MEASURE_WALL)
        return false;
    return !selection->regions ||
           g_hash_table_contains(selection->regions, GUINT_TO_POINTER(charged->region));
}

static bool is_replaced_blame(const struct context *context)
{
    return context->measure == MEASURE_BLAME && context_awaits_mpi(context);
}

static bool visit_rank_blame(const struct selection *selection, span_visitor *visit, void *data,
                             GError **error)
{
    struct rank_blame_request request = {
        selection->profile,  selection->job, selection->from_ns,
        selection->limit_ns, passes,         selection,
    };

    return !selection->job || !selection->mpi_waits->len ||
           rank_blame_visit(&request, visit, data, error);
}

struct selected_visit {
    const struct selection *selection;
    span_visitor *visit;
    void *data;
};

static void visit_if_selected(const struct span *span, void *data)
{
    const struct selected_visit *selected = data;

    if (passes(selected->selection, span->thread, span->context) &&
        !is_replaced_blame(profile_context(selected->selection->profile, span->context)))
        selected->visit(span, selected->data);
}

bool selection_visit(const struct selection *selection, span_visitor *visit, void *data,
                     GError **error)
{
    return timeline_visit(selection->profile, selection->from_ns, selection->limit_ns,
                          visit_if_selected, &(struct selected_visit){selection, visit, data},
                          error) &&
           visit_rank_blame(selection, visit, data, error);
}

/* Appends a total for each thread and context of the spans. */
struct span_sum {
    GArray *totals;
    guint first_row;
    struct intern_table *rows;
};

static struct span_sum span_sum_onto(GArray *totals)
{
    return (struct span_sum){totals, totals->len, intern_table_new(2 * sizeof(uint32_t))};
}

static void add_span(const struct span *span, void *data)
{
    struct span_sum *sum = data;
    uint32_t row =
        sum->first_row + intern(sum->rows, (uint32_t[]){span->thread + 1, span->context}) - 1;

    if (row == sum->totals->len)
        g_array_append_vals(sum->totals, &(struct total){span->thread, span->context, 0}, 1);
    g_array_index(sum->totals, struct total, row).amount += span->amount;
}

static bool sum_time_range(struct selection *selection, const struct filter *filter, GArray *totals,
                           GError **error)
{
    uint64_t wall_ns = selection->profile->recording.wall_ns;
    uint64_t to_ns = selection->limit_ns;

    /* The recordings in a merged profile need not have started together. */
    uint64_t last_span_ns = 0;
    if (to_ns > wall_ns && !timeline_end_ns(selection->profile, &last_span_ns, error))
        return false;
    if (last_span_ns > wall_ns + recording_period_ns(&selection->profile->recording))
        wall_ns = last_span_ns;
    selection->from_ns = filter->from_ns;
    selection->to_ns = MIN(to_ns, wall_ns);
    if (selection->from_ns >= selection->to_ns)
        return fail(error, "the time range is empty\nthe recording runs from 0 to %.3f s",
                    (double)wall_ns / NS_PER_SECOND);

    struct span_sum sum = span_sum_onto(totals);
    bool ok = timeline_visit(selection->profile, filter->from_ns, to_ns, add_span, &sum, error);
    intern_table_free(sum.rows);
    return ok;
}

static bool select_totals(struct selection *selection, const GArray *totals, GError **error)
{
    for (guint i = 0; i < totals->len; i++) {
        const struct total *total = &g_array_index(totals, struct total, i);
        const struct context *context = profile_context(selection->profile, total->context);

        if (!total->amount || !passes(selection, total->thread, total->context))
            continue;
        if (context_awaits_mpi(context))
            g_array_append_vals(selection->mpi_waits, total, 1);
        if (!is_replaced_blame(context))
            g_array_append_vals(selection->totals, total, 1);
    }
    selection->job = mpi_job_find(selection->profile, totals);

    struct span_sum sum = span_sum_onto(selection->totals);
    bool ok = visit_rank_blame(selection, add_span, &sum, error);
    intern_table_free(sum.rows);
    return ok;
}

struct selection *selection_new(struct profile *profile, const struct filter *filter,
                                GError **error)
{
    static const struct filter everything;
    g_autoptr(Selection) selection = g_new0(struct selection, 1);

    if (!filter)
        filter = &everything;
    selection->profile = profile;
    selection->totals = g_array_new(FALSE, FALSE, sizeof(struct total));
    selection->mpi_waits = g_array_new(FALSE, FALSE, sizeof(struct total));
    selection->to_ns = profile->recording.wall_ns;
    selection->limit_ns = filter->to_ns ? filter->to_ns : UINT64_MAX;
    selection->some_processes = filter->pids || filter->ranks;
    selection->some_threads = filter->threads;
    selection->some_regions = filter->region;
    selection->some_time = filter->from_ns || filter->to_ns;

    if ((selection->some_processes && !select_processes(selection, filter, error)) ||
        (selection->some_threads && !select_threads(selection, filter, error)) ||
        (selection->some_regions && !select_regions(selection, filter->region, error)))
        return NULL;

    g_autoptr(GArray) in_range = g_array_new(FALSE, FALSE, sizeof(struct total));
    if ((selection->some_time && !sum_time_range(selection, filter, in_range, error)) ||
        !select_totals(selection, selection->some_time ? in_range : profile->totals, error))
        return NULL;
    return g_steal_pointer(&selection);
}

void selection_free(struct selection *selection)
{
    if (!selection)
        return;
    g_array_unref(selection->totals);
    g_array_unref(selection->mpi_waits);
    g_free(selection->job);
    g_free(selection->thread_passes);
    g_free(selection->process_passes);
    g_clear_pointer(&selection->regions, g_hash_table_unref);
    g_free(selection);
}
