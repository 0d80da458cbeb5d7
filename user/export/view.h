/* Which of a profile's stacks to show, and how. */
#pragma once

#include "profile/timeline.h"
#include "query/selection.h"
#include "query/stacks/call_tree.h"

struct view {
    const struct selection *selection;
    struct visible_stacks *visible;
    enum metric metric; /* the one to show first, in a format that holds them all */
    enum call_direction direction;
    bool embeds_source;
    const char *source_folder; /* for files that have moved, or NULL */
};

/* Whether the view's metric includes the context. */
bool view_includes(const struct view *view, uint32_t context);

/* Where the selected part of the timeline ends. */
bool view_end_ns(const struct view *view, uint64_t *end_ns, GError **error);

/* Such as "2 threads, 1.25 s at 499 Hz", with a word on filters and on a cut recording. */
char *view_summary(const struct view *view);
