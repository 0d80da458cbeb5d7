#include "export/view.h"

#include <inttypes.h>

#include "base/format.h"

bool view_includes(const struct view *view, uint32_t context)
{
    return metric_includes(view->metric, profile_context(view->selection->profile, context));
}

bool view_end_ns(const struct view *view, uint64_t *end_ns, GError **error)
{
    if (!timeline_end_ns(view->selection->profile, end_ns, error))
        return false;
    *end_ns = MIN(*end_ns, view->selection->limit_ns);
    return true;
}

static guint count_threads(const struct selection *selection)
{
    g_autoptr(GHashTable) threads = g_hash_table_new(NULL, NULL);

    for (guint i = 0; i < selection->totals->len; i++) {
        const struct total *total = selection_total(selection, i);

        if (profile_context(selection->profile, total->context)->measure == MEASURE_TIME)
            g_hash_table_add(threads, GUINT_TO_POINTER(total->thread));
    }
    return g_hash_table_size(threads);
}

char *view_summary(const struct view *view)
{
    const struct selection *selection = view->selection;
    const struct recording *recording = &selection->profile->recording;
    guint threads = count_threads(selection);
    bool is_filtered = selection->some_processes || selection->some_threads ||
                       selection->some_regions || selection->some_time;

    return g_strdup_printf(
        "%u thread%s, %s%s%s at %" PRIu32 " Hz%s%s", threads, threads == 1 ? "" : "s",
        format_duration(selection_wall_ns(selection)).text, selection->phase ? " under " : "",
        selection->phase_title ?: "", recording->frequency_hz, is_filtered ? "; filtered" : "",
        recording->complete ? "" : "; the recording was cut short");
}
