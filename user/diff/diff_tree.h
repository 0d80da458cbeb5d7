/* The new profile's call tree, with how each node's total has changed. */
#pragma once

#include "diff/diff.h"
#include "query/stacks/call_tree.h"

struct diff_tree {
    struct call_tree *tree;
    struct change *changes; /* by the node's index */
};

void diff_tree_init(struct diff_tree *result, const struct diff *diff, enum metric metric);
void diff_tree_clear(struct diff_tree *result);
