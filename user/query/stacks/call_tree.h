/* Visible stacks merged by label, so that all the lines of a function are one node. */
#pragma once

#include "query/stacks/metric.h"
#include "query/stacks/visible.h"

enum call_direction {
    CALLS_TOP_DOWN,  /* the root's children are outermost frames, and theirs are callees */
    CALLS_BOTTOM_UP, /* the root's children are leaves, and theirs are callers */
};

enum call_order {
    CALLS_BY_LABEL,
    CALLS_BY_AMOUNT, /* largest total first */
};

struct call_node {
    const char *label; /* "all" for the root */
    /* The first frame that had this label, for its kind, origin and file. NULL for the root. */
    const struct frame *frame;
    enum state state; /* of a leaf such as "[barrier]"; else STATE_WORK */
    uint32_t index;   /* dense, below call_tree_size(), and higher than the parent's */
    uint32_t depth;   /* 0 for the root */
    uint64_t self;    /* of the paths that end here */
    uint64_t total;
    struct call_node *parent;
    struct call_node *first_child;
    struct call_node *next_sibling;
};

/* Borrows labels and frames from the profiles whose stacks are added, which may be several. */
struct call_tree;

struct call_tree *call_tree_new(enum call_direction direction);
void call_tree_free(struct call_tree *tree);
typedef struct call_tree CallTree;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallTree, call_tree_free)

/* Adds a stack from visible_stack() or visible_frames(). Returns the node where its path ends. */
struct call_node *call_tree_add(struct call_tree *tree, struct visible_stacks *visible,
                                uint32_t stack, uint64_t amount);

/* The metric over a profile's or a selection's totals, sorted by label. */
struct call_tree *call_tree_of_metric(struct visible_stacks *visible, const GArray *totals,
                                      enum metric metric, enum call_direction direction);

void call_tree_sort(struct call_tree *tree, enum call_order order);

const struct call_node *call_tree_root(const struct call_tree *tree);
const struct call_node *call_tree_node(const struct call_tree *tree, uint32_t index);
uint32_t call_tree_size(const struct call_tree *tree);

/* Walks depth first, parents before children. NULL at the end. */
const struct call_node *call_node_next(const struct call_node *node);
/* The same, but passes over the node's descendants. */
const struct call_node *call_node_skip(const struct call_node *node);
