#include "query/stacks/call_tree.h"

#include <string.h>

struct call_tree {
    enum call_direction direction;
    GPtrArray *nodes;
    GHashTable *children; /* a set of nodes, by parent and label */
};

static guint hash_node(const void *key)
{
    const struct call_node *node = key;

    return g_str_hash(node->label) + node->parent->index * 0x9e3779b1U;
}

static gboolean is_same_node(const void *left_key, const void *right_key)
{
    const struct call_node *left = left_key;
    const struct call_node *right = right_key;

    return left->parent == right->parent && strcmp(left->label, right->label) == 0;
}

struct call_tree *call_tree_new(enum call_direction direction)
{
    struct call_tree *tree = g_new0(struct call_tree, 1);
    struct call_node *root = g_new0(struct call_node, 1);

    root->label = "all";
    tree->direction = direction;
    tree->nodes = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(tree->nodes, root);
    tree->children = g_hash_table_new(hash_node, is_same_node);
    return tree;
}

void call_tree_free(struct call_tree *tree)
{
    if (!tree)
        return;
    g_hash_table_unref(tree->children);
    g_ptr_array_unref(tree->nodes);
    g_free(tree);
}

static void link_to_parent(struct call_node *node)
{
    node->next_sibling = node->parent->first_child;
    node->parent->first_child = node;
}

static struct call_node *child_for(struct call_tree *tree, struct call_node *parent,
                                   struct visible_stacks *visible, uint32_t frame)
{
    struct profile *profile = visible_profile(visible);
    struct call_node key = {.parent = parent, .label = frame_label(profile, frame)};
    struct call_node *child = g_hash_table_lookup(tree->children, &key);

    if (child)
        return child;
    child = g_memdup2(&key, sizeof(key));
    child->frame = profile_frame(profile, frame);
    child->state = visible_leaf_state(visible, frame);
    child->index = tree->nodes->len;
    child->depth = parent->depth + 1;
    link_to_parent(child);
    g_ptr_array_add(tree->nodes, child);
    g_hash_table_add(tree->children, child);
    return child;
}

struct call_node *call_tree_add(struct call_tree *tree, struct visible_stacks *visible,
                                uint32_t stack, uint64_t amount)
{
    g_autoptr(GArray) frames = stack_frames(visible_profile(visible), stack);
    struct call_node *node = tree->nodes->pdata[0];

    node->total += amount;
    for (guint i = 0; i < frames->len; i++) {
        guint at = tree->direction == CALLS_TOP_DOWN ? frames->len - 1 - i : i;

        node = child_for(tree, node, visible, g_array_index(frames, uint32_t, at));
        node->total += amount;
    }
    node->self += amount;
    return node;
}

struct call_tree *call_tree_of_metric(struct visible_stacks *visible, const GArray *totals,
                                      enum metric metric, enum call_direction direction)
{
    const struct profile *profile = visible_profile(visible);
    uint32_t context_count = profile_context_count(profile);
    g_autofree uint64_t *amounts = g_new0(uint64_t, context_count);
    struct call_tree *tree = call_tree_new(direction);

    for (guint i = 0; i < totals->len; i++) {
        const struct total *total = &g_array_index(totals, struct total, i);

        amounts[total->context] += total->amount;
    }
    for (uint32_t context = 0; context < context_count; context++) {
        if (amounts[context] && metric_includes(metric, profile_context(profile, context)))
            call_tree_add(tree, visible, visible_stack(visible, context), amounts[context]);
    }
    call_tree_sort(tree, CALLS_BY_LABEL);
    return tree;
}

static int compare_nodes(const void *left_item, const void *right_item, void *order)
{
    const struct call_node *left = *(struct call_node *const *)left_item;
    const struct call_node *right = *(struct call_node *const *)right_item;

    if (*(enum call_order *)order == CALLS_BY_AMOUNT && left->total != right->total)
        return left->total > right->total ? -1 : 1;
    return strcmp(left->label, right->label);
}

void call_tree_sort(struct call_tree *tree, enum call_order order)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_sized_new(tree->nodes->len);

    for (guint i = 0; i < tree->nodes->len; i++) {
        struct call_node *node = tree->nodes->pdata[i];

        node->first_child = NULL;
        if (node->parent)
            g_ptr_array_add(sorted, node);
    }
    g_ptr_array_sort_with_data(sorted, compare_nodes, &order);
    for (guint i = sorted->len; i > 0; i--)
        link_to_parent(sorted->pdata[i - 1]);
}

const struct call_node *call_tree_root(const struct call_tree *tree)
{
    return tree->nodes->pdata[0];
}

const struct call_node *call_tree_node(const struct call_tree *tree, uint32_t index)
{
    return tree->nodes->pdata[index];
}

uint32_t call_tree_size(const struct call_tree *tree)
{
    return tree->nodes->len;
}

const struct call_node *call_node_next(const struct call_node *node)
{
    return node->first_child ? node->first_child : call_node_skip(node);
}

const struct call_node *call_node_skip(const struct call_node *node)
{
    while (node && !node->next_sibling)
        node = node->parent;
    return node ? node->next_sibling : NULL;
}
