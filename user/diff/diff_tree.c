#include "diff/diff_tree.h"

#include "profile/locks.h"

struct measured_tree {
    struct call_tree *tree;
    GArray *variances; /* of each node's total */
    uint64_t whole_ns;
};

static struct measured_tree measure(const struct diff_side *side, enum metric metric)
{
    const struct selection *selection = side->summary->selection;
    struct measured_tree measured = {call_tree_new(CALLS_TOP_DOWN),
                                     g_array_new(FALSE, TRUE, sizeof(double)),
                                     states_total(&side->summary->states)};

    g_array_set_size(measured.variances, 1);
    for (guint i = 0; i < selection->totals->len; i++) {
        const struct total *total = selection_total(selection, i);

        if (!metric_includes(metric, profile_context(selection->profile, total->context)))
            continue;

        uint32_t stack = visible_stack(side->visible, total->context);
        const struct call_node *node =
            call_tree_add(measured.tree, side->visible, stack, total->amount);
        double variance = diff_variance(side->summary, total);
        g_array_set_size(measured.variances, call_tree_size(measured.tree));
        for (; node; node = node->parent)
            g_array_index(measured.variances, double, node->index) += variance;
    }
    call_tree_sort(measured.tree, CALLS_BY_LABEL);
    return measured;
}

static struct estimate estimate_of(const struct measured_tree *measured,
                                   const struct call_node *node)
{
    struct estimate total = {node->total, g_array_index(measured->variances, double, node->index)};

    return estimate_within(total, measured->whole_ns);
}

static char *label_of(const struct diff_side *side, enum diff_table table,
                      const struct diff_item *item)
{
    struct profile *profile = side->summary->profile;

    if (table != DIFF_LOCKS)
        return g_strdup(frame_label(profile, item->id));
    return item->id ? g_strdup_printf("[lock %s]", profile_lock_name(profile, item->id))
                    : g_strdup("[lock]");
}

/* The new label for each old one that holds a line number; "" if that code has gone. */
static GHashTable *renamed_labels(const struct diff *diff)
{
    static const enum diff_table tables[] = {DIFF_REGIONS, DIFF_CONSTRUCTS, DIFF_TASKS, DIFF_LOCKS};
    GHashTable *labels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);

    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        const GArray *changes = diff->changes[tables[i]];

        for (guint row = 0; row < changes->len; row++) {
            const struct change *change = &g_array_index(changes, struct change, row);

            if (change->old)
                g_hash_table_insert(labels, label_of(&diff->old, tables[i], change->old),
                                    change->new ? label_of(&diff->new, tables[i], change->new)
                                                : g_strdup(""));
        }
    }
    return labels;
}

/* Sets counterparts[] for the children of a new node, whose own is known. */
static void match_children(const struct call_node *parent, GHashTable *renamed,
                           const struct call_node **counterparts)
{
    g_autoptr(GHashTable) old_children = g_hash_table_new(g_str_hash, g_str_equal);

    for (const struct call_node *old = counterparts[parent->index]->first_child; old;
         old = old->next_sibling) {
        const char *label = g_hash_table_lookup(renamed, old->label);

        g_hash_table_insert(old_children, (void *)(label ? label : old->label), (void *)old);
    }
    for (const struct call_node *child = parent->first_child; child; child = child->next_sibling)
        counterparts[child->index] = g_hash_table_lookup(old_children, child->label);
}

void diff_tree_init(struct diff_tree *result, const struct diff *diff, enum metric metric)
{
    struct measured_tree old = measure(&diff->old, metric);
    struct measured_tree new = measure(&diff->new, metric);
    const struct call_node *root = call_tree_root(new.tree);
    uint64_t whole_ns = MAX(root->total, call_tree_root(old.tree)->total);
    g_autoptr(GHashTable) renamed = renamed_labels(diff);
    g_autofree const struct call_node **counterparts =
        g_new0(const struct call_node *, call_tree_size(new.tree));

    result->tree = new.tree;
    result->changes = g_new(struct change, call_tree_size(new.tree));
    counterparts[root->index] = call_tree_root(old.tree);
    for (const struct call_node *node = root; node; node = call_node_next(node)) {
        const struct call_node *counterpart = counterparts[node->index];
        struct estimate before =
            counterpart ? estimate_of(&old, counterpart) : (struct estimate){0};

        result->changes[node->index] = diff_judge(diff, before, estimate_of(&new, node), whole_ns);
        if (counterpart)
            match_children(node, renamed, counterparts);
    }
    call_tree_free(old.tree);
    g_array_unref(old.variances);
    g_array_unref(new.variances);
}

void diff_tree_clear(struct diff_tree *result)
{
    call_tree_free(result->tree);
    g_free(result->changes);
}
