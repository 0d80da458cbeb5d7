/* The last few seconds of a growing profile, analysed. */
#pragma once

#include "findings/findings.h"
#include "query/stacks/visible.h"
#include "query/summary.h"

struct window {
    struct profile *profile;
    bool owns_profile;
    bool runtime_frames;
    struct recording from; /* as it was at each end */
    struct recording to;
    struct selection *selection;
    struct summary *summary;
    struct visible_stacks *visible;
    struct findings *findings;
};

void window_free(struct window *window);

/* A copy with a profile of its own, which holds just this window and no longer changes. */
struct window *window_freeze(const struct window *window, GError **error);

/* Remembers where earlier windows ended, as a later one begins there. */
struct window_mover;

/* Borrows profile, and from now on frees what has left the window. */
struct window_mover *window_mover_new(struct profile *profile, uint64_t length_ns,
                                      bool runtime_frames);
void window_mover_free(struct window_mover *mover);

/* Moves the window's end to the profile's. If no tick has passed, the window stays as it is. */
bool window_mover_advance(struct window_mover *mover, GError **error);

/* NULL until there has been a tick. Valid until the next advance. */
const struct window *window_mover_window(const struct window_mover *mover);
