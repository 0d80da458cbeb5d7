#include "export/html/html_stacks.h"

#include <inttypes.h>

#include "base/intern.h"
#include "export/names.h"
#include "export/palette.h"
#include "print/gzip.h"
#include "print/json.h"
#include "profile/locks.h"
#include "query/names/cxx_name.h"
#include "query/time/phase_lane.h"
#include "query/time/state_grid.h"
#include "query/time/time_slices.h"

#define MAX_SLICE_ENTRIES 500000

struct path {
    uint32_t node;
    uint32_t metrics;  /* a bit for each that it is in */
    uint32_t findings; /* likewise */
    uint32_t region;
    uint32_t construct;
    uint32_t lock; /* its name */
};

struct gathering {
    uint32_t *path_of_context; /* 0 for a context that no metric includes */
    struct state_grid *grid;
    struct time_slices *slices;
    struct phase_lane *phases;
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

static json_t *forms_json(const char *name)
{
    g_auto(GStrv) forms = name_forms(name);
    json_t *list = json_array();

    for (char **form = forms; forms[1] && *form; form++)
        json_array_append_new(list, json_string(*form));
    return list;
}

static json_t *label_json(const struct profile *profile, const struct call_node *node)
{
    const struct swatch *swatch = frame_swatch(node->frame, node->state);
    const struct frame *frame = node->frame ? node->frame : profile_frame(profile, 0);

    return json_pack("{ss so ss? ss so ss? sI}", "text", node->label, "forms",
                     forms_json(node->label), "function", profile_string(profile, frame->function),
                     "kind", swatch->name, "colour", colour_json(swatch), "file",
                     profile_string(profile, frame->file), "line",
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

static json_t *column_json(const struct intern_table *paths, size_t offset)
{
    json_t *column = json_array();

    for (uint32_t id = 0; id < intern_count(paths); id++)
        json_array_append_new(
            column, json_integer(G_STRUCT_MEMBER(uint32_t, intern_get(paths, id), offset)));
    return column;
}

#define PATH_COLUMN(field) #field, column_json(paths, offsetof(struct path, field))

static json_t *paths_json(const struct profile *profile, const struct intern_table *paths,
                          const uint64_t *amounts)
{
    json_t *locks = json_array();
    json_t *totals = json_array();

    for (uint32_t id = 0; id < intern_count(paths); id++) {
        const struct path *path = intern_get(paths, id);

        json_array_append_new(locks, json_profile_string(profile, path->lock));
        json_array_append_new(totals, json_integer((json_int_t)amounts[id]));
    }
    return json_pack("{so so so so so so so}", PATH_COLUMN(node), PATH_COLUMN(metrics),
                     PATH_COLUMN(findings), PATH_COLUMN(region), PATH_COLUMN(construct), "lock",
                     locks, "total", totals);
}

/* Returns each context's path. */
static uint32_t *add_paths(json_t *data, const struct view *view,
                           const uint32_t *findings_of_context)
{
    const struct profile *profile = view->selection->profile;
    uint32_t *path_of_context = g_new0(uint32_t, profile_context_count(profile));
    g_autofree uint64_t *amounts = g_new0(uint64_t, profile_context_count(profile) + 1);
    g_autoptr(CallTree) tree = call_tree_new(CALLS_TOP_DOWN);
    struct intern_table *paths = intern_table_new(sizeof(struct path));

    for (guint i = 0; i < view->selection->totals->len; i++) {
        const struct total *total = selection_total(view->selection, i);
        const struct context *context = profile_context(profile, total->context);
        struct path path = {
            .metrics = metrics_of(context),
            .findings = findings_of_context[total->context],
            .region = context->region,
            .construct = context->construct,
            .lock = context->lock ? profile_lock(profile, context->lock)->name : 0,
        };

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
    json_object_set_new(data, "paths", paths_json(profile, paths, amounts));
    intern_table_free(paths);
    return path_of_context;
}

static void gather_span(const struct span *span, void *data)
{
    struct gathering *gathering = data;
    uint32_t path = gathering->path_of_context[span->context];

    state_grid_add(gathering->grid, span);
    phase_lane_add(gathering->phases, span);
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

static json_t *phases_json(struct profile *profile, const struct phase_lane *lane)
{
    g_autoptr(GByteArray) shares =
        shares_of_bins(lane->ns, lane->axis.bin_count, lane->phases->len, lane->axis.bin_ns);
    g_autofree char *process =
        profile->processes->len > 1 ? process_title(profile, lane->process) : NULL;
    json_t *list = json_array();

    for (guint i = 0; i < lane->phases->len; i++) {
        const struct share *phase = &g_array_index(lane->phases, struct share, i);
        const char *name = phase->id ? frame_label(profile, phase->id) : "other";
        struct swatch swatch = {name, phase->id ? phase_colour(i)
                                                : frame_swatch(NULL, STATE_WORK)->colour};

        json_array_append_new(list, json_pack("{ss so so sI}", "text", name, "forms",
                                              forms_json(name), "colour", colour_json(&swatch),
                                              "ns", (json_int_t)phase->amount));
    }
    return json_pack("{ss? so so}", "process", process, "list", list, "shares",
                     packed_json(shares->data, shares->len));
}

static json_t *slices_json(const struct time_slices *slices)
{
    return json_pack(
        "{so so}", "axis", axis_json(&slices->axis), "entries",
        packed_json(slices->entries->data, slices->entries->len * sizeof(struct slice_entry)));
}

bool html_add_stacks(json_t *data, const struct view *view, const struct summary *summary,
                     const uint32_t *findings_of_context, GError **error)
{
    const struct process *leader = summary_leading_process(summary);
    uint64_t end_ns = 0;

    if (!view_end_ns(view, &end_ns, error))
        return false;

    g_autofree uint32_t *path_of_context = add_paths(data, view, findings_of_context);
    g_autoptr(StateGrid) grid = state_grid_new(view->selection, end_ns);
    g_autoptr(TimeSlices) slices = time_slices_new(grid->axis, MAX_SLICE_ENTRIES);
    g_autoptr(PhaseLane) phases = phase_lane_new(
        view->selection, leader ? leader - profile_process(summary->profile, 0) : 0, grid->axis);

    if (!selection_visit(view->selection, gather_span,
                         &(struct gathering){path_of_context, grid, slices, phases}, error))
        return false;
    json_object_set_new(data, "metrics", metrics_json(view->selection->profile));
    json_object_set_new(data, "states", states_json());
    json_object_set_new(data, "timeline", timeline_json(grid));
    json_object_set_new(data, "phases", phases_json(summary->profile, phases));
    json_object_set_new(data, "slices", slices_json(slices));
    return true;
}
