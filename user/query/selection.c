#include "query/selection.h"

#include <string.h>

#include "base/error.h"
#include "base/intern.h"
#include "query/filters/members.h"
#include "query/filters/phase.h"
#include "query/mpi/rank_blame.h"
#include "query/names/spelling.h"

static bool is_region(const struct profile *profile, uint32_t frame, G_GNUC_UNUSED const void *data)
{
    return profile_frame(profile, frame)->kind == FRAME_REGION;
}

static bool select_regions(struct selection *selection, const char *wanted, GError **error)
{
    struct profile *profile = selection->profile;
    g_autoptr(GHashTable) frames = spelling_find(profile, wanted, is_region, NULL);

    selection->regions = g_hash_table_new(NULL, NULL);
    for (uint32_t frame = 1; frame < profile_frame_count(profile); frame++) {
        if (frames_have(frames, frame))
            g_hash_table_add(selection->regions,
                             GUINT_TO_POINTER(profile_region_of(profile, frame)));
    }
    for (uint32_t id = 1; id < profile_context_count(profile); id++) {
        if (frames_have(selection->regions, profile_context(profile, id)->region))
            return true;
    }

    g_autoptr(GHashTable) functions = spelling_find(profile, wanted, NULL, NULL);
    return fail(error, "no region matches '%s'\n%s", wanted,
                g_hash_table_size(functions)
                    ? "it holds no pragma itself; --under takes the regions that it calls"
                    : "give a FUNCTION or FILE:LINE from `ompbpf report`");
}

/* Ranks that never ran the function are left out, as by --rank. */
static bool narrow_to_phase(struct selection *selection)
{
    guint count = selection->profile->processes->len;
    bool *passes = selection->process_passes ?: memset(g_new(bool, count + 1), true, count + 1);
    bool found = false;

    for (guint i = 0; i < count; i++) {
        bool is_in_phase = phase_has_process(selection->phase, i);

        selection->some_processes |= !is_in_phase && mpi_job_has(selection->job, i);
        passes[i] &= is_in_phase;
        found |= passes[i];
    }
    selection->process_passes = passes;
    return found;
}

static bool select_phase(struct selection *selection, const char *wanted, GError **error)
{
    struct profile *profile = selection->profile;
    g_autoptr(GHashTable) frames = spelling_find(profile, wanted, NULL, NULL);

    if (!g_hash_table_size(frames))
        return spelling_refuse(profile, wanted, error);
    selection->phase = phase_find(profile, frames, selection->from_ns, selection->limit_ns, error);
    if (!selection->phase)
        return false;
    selection->phase_title = spelling_title(profile, frames, true);
    selection->job = mpi_job_find(profile, profile->totals);
    if (!narrow_to_phase(selection))
        return fail(error,
                    "no sample has %s on a primary thread's stack%s\n"
                    "`ompbpf report --callers` shows where it runs",
                    selection->phase_title,
                    selection->some_time || selection->some_processes ? " and passes the filters"
                                                                      : "");
    selection->wall_ns = phase_wall_ns(selection->phase, selection->process_passes);
    selection->some_time = true;
    return true;
}

/* Every filter but those of time. */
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
        selection->profile, selection->job,   selection->from_ns, selection->limit_ns, passes,
        selection,          selection->phase,
    };

    return !selection->job || !selection->mpi_waits->len ||
           rank_blame_visit(&request, visit, data, error);
}

struct selected_visit {
    const struct selection *selection;
    span_visitor *visit;
    void *data;
};

static void visit_in_phase(const struct span *span, void *data)
{
    const struct selected_visit *selected = data;

    if (selected->selection->phase)
        phase_clip(selected->selection->phase, span, selected->visit, selected->data);
    else
        selected->visit(span, selected->data);
}

static void visit_if_selected(const struct span *span, void *data)
{
    const struct selected_visit *selected = data;

    if (passes(selected->selection, span->thread, span->context) &&
        !is_replaced_blame(profile_context(selected->selection->profile, span->context)))
        visit_in_phase(span, data);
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

static bool select_time_range(struct selection *selection, const struct filter *filter,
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
    selection->wall_ns = selection->to_ns - selection->from_ns;
    return true;
}

static bool sum_selected_time(const struct selection *selection, GArray *totals, GError **error)
{
    struct span_sum sum = span_sum_onto(totals);
    bool ok =
        timeline_visit(selection->profile, selection->from_ns, selection->limit_ns, visit_in_phase,
                       &(struct selected_visit){selection, add_span, &sum}, error);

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
    if (!selection->phase)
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
    selection->wall_ns = selection->to_ns = profile->recording.wall_ns;
    selection->limit_ns = filter->to_ns ? filter->to_ns : UINT64_MAX;
    selection->some_processes = filter->pids || filter->ranks;
    selection->some_threads = filter->threads;
    selection->some_regions = filter->region;
    selection->some_time = filter->from_ns || filter->to_ns;

    if ((selection->some_processes && !select_processes(selection, filter, error)) ||
        (selection->some_threads && !select_threads(selection, filter, error)) ||
        (selection->some_regions && !select_regions(selection, filter->region, error)) ||
        (selection->some_time && !select_time_range(selection, filter, error)) ||
        (filter->under && !select_phase(selection, filter->under, error)))
        return NULL;

    g_autoptr(GArray) in_range = g_array_new(FALSE, FALSE, sizeof(struct total));
    if ((selection->some_time && !sum_selected_time(selection, in_range, error)) ||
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
    phase_free(selection->phase);
    g_free(selection->phase_title);
    g_free(selection->thread_passes);
    g_free(selection->process_passes);
    g_clear_pointer(&selection->regions, g_hash_table_unref);
    g_free(selection);
}
