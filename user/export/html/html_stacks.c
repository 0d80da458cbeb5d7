#include "export/html/html_stacks.h"

#include <inttypes.h>

#include "base/intern.h"
#include "export/names.h"
#include "export/palette.h"
#include "print/gzip.h"
#include "query/time/state_grid.h"
#include "query/time/time_slices.h"

#define MAX_SLICE_ENTRIES 500000

struct path {
    uint32_t node;
    uint32_t metrics;
};

struct gathering {
    uint32_t *path_of_context; /* 0 for a context that no metric includes */
    struct state_grid *grid;
    struct time_slices *slices;
};

static json_t *colour_json(const struct swatch *swatch)
{
    return json_sprintf("#%06" PRIx32, swatch->colour);
}

static json_t *packed_json(const void *bytes, size_t size)
{
    g_autoptr(GByteArray) packed = gzip_bytes(bytes, size);
    g_autofree char *text = g_base64_encode(packed->data, packed->len);

    return json_string(text);
}

static json_t *axis_json(const struct time_axis *axis)
{
    return json_pack("{sI sI sI}", "start", (json_int_t)axis->start_ns, "step",
                     (json_int_t)axis->bin_ns, "count", (json_int_t)axis->bin_count);
}

static json_t *metrics_json(const struct profile *profile)
{
    json_t *metrics = json_array();

    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        uint32_t unit = metric == METRIC_EVENT ? profile->recording.event : 0;

        if (metric_is_recorded(metric, profile))
            json_array_append_new(metrics,
                                  json_pack("{ss ss si ss?}", "name", metric_name(metric),
                                            "description", metric_description(metric), "bit",
                                            1 << metric, "unit", profile_string(profile, unit)));
    }
    return metrics;
}

static json_t *states_json(void)
{
    json_t *states = json_array();

    for (enum state state = 0; state < STATE_COUNT; state++)
        json_array_append_new(states, json_pack("{ss so}", "name", state_name(state), "colour",
                                                colour_json(state_swatch(state))));
    return states;
}

static json_t *label_json(const struct profile *profile, const struct call_node *node)
{
    const struct swatch *swatch = frame_swatch(node->frame, node->state);
    const struct frame *frame = node->frame ? node->frame : profile_frame(profile, 0);

    return json_pack("{ss ss so ss? sI}", "text", node->label, "kind", swatch->name, "colour",
                     colour_json(swatch), "file", profile_string(profile, frame->file), "line",
                     (json_int_t)frame_first_line(frame));
}

static void add_tree(json_t *data, const struct profile *profile, const struct call_tree *tree)
{
    json_auto_t *index_of_label = json_object();
    json_t *labels = json_array();
    json_t *parents = json_array();
    json_t *node_labels = json_array();

    json_array_append_new(labels, label_json(profile, call_tree_root(tree)));
    json_array_append_new(parents, json_integer(0));
    json_array_append_new(node_labels, json_integer(0));
    for (uint32_t i = 1; i < call_tree_size(tree); i++) {
        const struct call_node *node = call_tree_node(tree, i);

        if (!json_object_get(index_of_label, node->label)) {
            json_object_set_new(index_of_label, node->label,
                                json_integer((json_int_t)json_array_size(labels)));
            json_array_append_new(labels, label_json(profile, node));
        }
        json_array_append_new(parents, json_integer(node->parent->index));
        json_array_append(node_labels, json_object_get(index_of_label, node->label));
    }
    json_object_set_new(data, "labels", labels);
    json_object_set_new(data, "nodes",
                        json_pack("{so so}", "parent", parents, "label", node_labels));
}

static json_t *paths_json(const struct intern_table *paths, const uint64_t *amounts)
{
    json_t *nodes = json_array();
    json_t *metrics = json_array();
    json_t *totals = json_array();

    for (uint32_t id = 0; id < intern_count(paths); id++) {
        const struct path *path = intern_get(paths, id);

        json_array_append_new(nodes, json_integer(path->node));
        json_array_append_new(metrics, json_integer(path->metrics));
        json_array_append_new(totals, json_integer((json_int_t)amounts[id]));
    }
    return json_pack("{so so so}", "node", nodes, "metrics", metrics, "total", totals);
}

/* Returns each context's path. */
static uint32_t *add_paths(json_t *data, const struct view *view)
{
    const struct profile *profile = view->selection->profile;
    uint32_t *path_of_context = g_new0(uint32_t, profile_context_count(profile));
    g_autofree uint64_t *amounts = g_new0(uint64_t, profile_context_count(profile) + 1);
    g_autoptr(CallTree) tree = call_tree_new(CALLS_TOP_DOWN);
    struct intern_table *paths = intern_table_new(sizeof(struct path));

    for (guint i = 0; i < view->selection->totals->len; i++) {
        const struct total *total = selection_total(view->selection, i);
        struct path path = {.metrics = metrics_of(profile_context(profile, total->context))};

        if (!path.metrics)
            continue;
        if (!path_of_context[total->context]) {
            uint32_t stack = visible_stack(view->visible, total->context);

            path.node = call_tree_add(tree, view->visible, stack, 0)->index;
            path_of_context[total->context] = intern(paths, &path);
        }
        amounts[path_of_context[total->context]] += total->amount;
    }
    add_tree(data, profile, tree);
    json_object_set_new(data, "paths", paths_json(paths, amounts));
    intern_table_free(paths);
    return path_of_context;
}

static void gather_span(const struct span *span, void *data)
{
    struct gathering *gathering = data;
    uint32_t path = gathering->path_of_context[span->context];

    state_grid_add(gathering->grid, span);
    if (path)
        time_slices_add(gathering->slices, span, path);
}

static json_t *timeline_json(const struct state_grid *grid)
{
    g_autoptr(GByteArray) shares = state_grid_shares(grid);
    json_t *threads = json_array();

    for (guint row = 0; row < grid->threads->len; row++) {
        g_autofree char *title =
            thread_title(grid->profile, g_array_index(grid->threads, uint32_t, row));

        json_array_append_new(threads, json_string(title));
    }
    return json_pack("{so so sI so}", "axis", axis_json(&grid->axis), "threads", threads, "omitted",
                     (json_int_t)grid->omitted_threads, "shares",
                     packed_json(shares->data, shares->len));
}

static json_t *slices_json(const struct time_slices *slices)
{
    return json_pack(
        "{so so}", "axis", axis_json(&slices->axis), "entries",
        packed_json(slices->entries->data, slices->entries->len * sizeof(struct slice_entry)));
}

bool html_add_stacks(json_t *data, const struct view *view, GError **error)
{
    uint64_t end_ns = 0;

    if (!view_end_ns(view, &end_ns, error))
        return false;

    g_autofree uint32_t *path_of_context = add_paths(data, view);
    g_autoptr(StateGrid) grid = state_grid_new(view->selection, end_ns);
    g_autoptr(TimeSlices) slices = time_slices_new(grid->axis, MAX_SLICE_ENTRIES);

    if (!selection_visit(view->selection, gather_span,
                         &(struct gathering){path_of_context, grid, slices}, error))
        return false;
    json_object_set_new(data, "metrics", metrics_json(view->selection->profile));
    json_object_set_new(data, "states", states_json());
    json_object_set_new(data, "timeline", timeline_json(grid));
    json_object_set_new(data, "slices", slices_json(slices));
    return true;
}
