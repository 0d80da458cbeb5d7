/* speedscope's file format: a "sampled" profile for each thread, with one sample for each stack. */
#include <jansson.h>

#include "export/export.h"
#include "export/names.h"

#define SCHEMA "https://www.speedscope.app/file-format-schema.json"

struct speedscope {
    struct profile *profile;
    json_t *frames;
    json_t *frame_indexes; /* by label */
};

static json_t *frame_index(struct speedscope *file, const struct call_node *node)
{
    json_t *index = json_object_get(file->frame_indexes, node->label);

    if (index)
        return index;
    index = json_integer((json_int_t)json_array_size(file->frames));
    json_object_set_new(file->frame_indexes, node->label, index);

    uint32_t line = frame_first_line(node->frame);
    json_array_append_new(file->frames, json_pack("{ss ss* so*}", "name", node->label, "file",
                                                  profile_string(file->profile, node->frame->file),
                                                  "line", line ? json_integer(line) : NULL));
    return index;
}

static json_t *sample_of(struct speedscope *file, const struct call_node *leaf)
{
    json_t *sample = json_array();

    for (const struct call_node *node = leaf; node->parent; node = node->parent)
        json_array_insert(sample, 0, frame_index(file, node));
    return sample;
}

static json_t *thread_profile(struct speedscope *file, uint32_t thread, struct call_tree *tree,
                              enum metric metric)
{
    g_autofree char *name = thread_title(file->profile, thread);
    json_t *samples = json_array();
    json_t *weights = json_array();

    call_tree_sort(tree, CALLS_BY_LABEL);
    for (const struct call_node *node = call_tree_root(tree); node; node = call_node_next(node)) {
        if (!node->self)
            continue;
        json_array_append_new(samples, sample_of(file, node));
        json_array_append_new(weights, json_integer((json_int_t)node->self));
    }
    return json_pack("{ss ss ss si sI so so}", "type", "sampled", "name", name, "unit",
                     metric == METRIC_EVENT ? "none" : "nanoseconds", "startValue", 0, "endValue",
                     (json_int_t)call_tree_root(tree)->total, "samples", samples, "weights",
                     weights);
}

static int by_thread(const void *left, const void *right)
{
    uint32_t left_thread = ((const struct total *)left)->thread;
    uint32_t right_thread = ((const struct total *)right)->thread;

    return (left_thread > right_thread) - (left_thread < right_thread);
}

static json_t *thread_profiles(struct speedscope *file, const struct view *view)
{
    g_autoptr(GArray) sorted = g_array_copy(view->selection->totals);
    json_t *profiles = json_array();

    g_array_sort(sorted, by_thread);
    const struct total *totals = (const struct total *)sorted->data;
    for (guint i = 0; i < sorted->len;) {
        g_autoptr(CallTree) tree = call_tree_new(CALLS_TOP_DOWN);
        uint32_t thread = totals[i].thread;

        for (; i < sorted->len && totals[i].thread == thread; i++) {
            if (view_includes(view, totals[i].context))
                call_tree_add(tree, view->visible, visible_stack(view->visible, totals[i].context),
                              totals[i].amount);
        }
        if (call_tree_root(tree)->total)
            json_array_append_new(profiles, thread_profile(file, thread, tree, view->metric));
    }
    return profiles;
}

bool export_speedscope(const struct view *view, FILE *out, G_GNUC_UNUSED GError **error)
{
    json_auto_t *frames = json_array();
    json_auto_t *frame_indexes = json_object();
    struct speedscope file = {visible_profile(view->visible), frames, frame_indexes};
    g_autofree char *program = program_title(view->selection);
    g_autofree char *name = g_strdup_printf("%s: %s", program, metric_name(view->metric));
    json_auto_t *document =
        json_pack("{ss ss ss s{sO} so}", "$schema", SCHEMA, "exporter", "ompbpf", "name", name,
                  "shared", "frames", frames, "profiles", thread_profiles(&file, view));

    json_dumpf(document, out, JSON_COMPACT);
    fputc('\n', out);
    return true;
}
