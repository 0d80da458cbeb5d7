/* A call tree as one SVG file. It is a whole picture without its script, which adds zoom and
 * search. */
#pragma once

#include <stdio.h>

#include "export/palette.h"
#include "query/stacks/call_tree.h"

struct flamegraph {
    const struct call_tree *tree;
    const char *title;
    const char *subtitle;
    const char *event; /* what the amounts count; NULL if they are nanoseconds */
    bool hanging;      /* the root is at the top, as suits a bottom-up tree */

    /* Optional: replaces the colours by kind of code. The legend lists each name once. */
    struct swatch (*swatch)(const struct call_node *node, void *data);
    /* Optional: more text for a node's tooltip, which the caller frees; or NULL. */
    char *(*remark)(const struct call_node *node, void *data);
    void *data;
};

void flamegraph_write(const struct flamegraph *graph, FILE *out);
