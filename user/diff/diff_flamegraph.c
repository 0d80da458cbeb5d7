#include "diff/diff_output.h"
#include "diff/diff_tree.h"
#include "export/flamegraph.h"

#define LARGE_FACTOR 1.5

/* Orange and blue, which the colour-blind can tell apart. */
static struct swatch swatch_of(const struct call_node *node, void *data)
{
    const struct change *change = &((const struct diff_tree *)data)->changes[node->index];
    double old = (double)change->old_ns;
    double new = (double)change->new_ns;

    if (change->verdict != VERDICT_SIGNIFICANT)
        return (struct swatch){"no significant change", 0xdedede};
    if (new >= LARGE_FACTOR * old)
        return (struct swatch){"grew by half or more", 0xee7733};
    if (new > old)
        return (struct swatch){"grew", 0xf8c5a3};
    if (old >= LARGE_FACTOR * new)
        return (struct swatch){"shrank by a third or more", 0x4f9fdb};
    return (struct swatch){"shrank", 0xb5d7f0};
}

static char *remark_on(const struct call_node *node, void *data)
{
    const struct change *change = &((const struct diff_tree *)data)->changes[node->index];

    return g_strdup_printf("was %s: %s (%s), error %s", format_duration(change->old_ns).text,
                           format_change(change).text, format_relative_change(change).text,
                           format_duration(change->error_ns).text);
}

void diff_flamegraph(const struct diff *diff, struct diff_names names, enum metric metric,
                     FILE *out)
{
    g_autofree char *title = g_strdup_printf("What changed in %s", metric_description(metric));
    g_autofree char *subtitle =
        g_strdup_printf("Widths are those of %s; colours compare it with %s", names.new, names.old);
    struct diff_tree changes;

    diff_tree_init(&changes, diff, metric);
    flamegraph_write(
        &(struct flamegraph){
            .tree = changes.tree,
            .title = title,
            .subtitle = subtitle,
            .swatch = swatch_of,
            .remark = remark_on,
            .data = &changes,
        },
        out);
    diff_tree_clear(&changes);
}
