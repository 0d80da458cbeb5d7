#include <inttypes.h>

#include "export/export.h"
#include "export/formats/microseconds.h"

/* The format has no escapes, so a separator in a name is replaced. */
static void append_label(GString *line, const char *label)
{
    size_t start = line->len;

    g_string_append(line, label);
    g_strdelimit(line->str + start, ";", ':');
}

bool export_folded(const struct view *view, FILE *out, G_GNUC_UNUSED GError **error)
{
    g_autoptr(CallTree) tree =
        call_tree_of_metric(view->visible, view->selection->totals, view->metric, CALLS_TOP_DOWN);
    g_autofree size_t *length_at_depth = g_new0(size_t, call_tree_size(tree));
    g_autoptr(GString) line = g_string_new(NULL);
    uint64_t sum_ns = 0;

    for (const struct call_node *node = call_tree_root(tree)->first_child; node;
         node = call_node_next(node)) {
        uint64_t weight =
            view->metric == METRIC_EVENT ? node->self : next_microseconds(&sum_ns, node->self);

        g_string_truncate(line, length_at_depth[node->depth - 1]);
        if (node->depth > 1)
            g_string_append_c(line, ';');
        append_label(line, node->label);
        length_at_depth[node->depth] = line->len;
        if (weight)
            fprintf(out, "%s %" PRIu64 "\n", line->str, weight);
    }
    return true;
}
