/* Records the samples that fall on cache lines which threads fight over. */
#pragma once

#include "openmp/snapshot/snapshot.h"
#include "openmp/stack/code_points.h"

struct sharing_watch;

struct sharing_watch *sharing_watch_new(struct code_points *points);
void sharing_watch_free(struct sharing_watch *watch);

/* For one process's attributed views at a tick, whose data are their struct sample. */
void sharing_watch_snapshot(struct sharing_watch *watch, const struct image *image, uint64_t tick,
                            const struct thread_view *views, size_t count);
