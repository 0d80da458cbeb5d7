/* One process's locks, as rows of the profile. */
#pragma once

#include "openmp/snapshot/snapshot.h"
#include "openmp/stack/code_points.h"

struct lock_tracker;

/* Made as the recording starts for an image that was attached to, and else at its first tick. */
struct lock_tracker *lock_tracker_new(struct code_points *points, const struct image *image,
                                      uint32_t process);
void lock_tracker_free(struct lock_tracker *tracker);

/* For views whose shape is a classified_stack's, and whose data is their struct sample. */
struct lock_namer lock_tracker_namer(struct lock_tracker *tracker);

/*
 * Takes in the exact counts, if the process has the wrappers. Works after its exit too. Returns how
 * many more calls have found no room in the table.
 */
uint64_t lock_tracker_update(struct lock_tracker *tracker);
