/* Notes the checksums of source files, so that a reader can tell whether they have changed. */
#pragma once

#include "openmp/stack/code_points.h"

/* `seen` is a set of the files that were tried already, by string id. */
void source_sums_add_point(struct profile *profile, GHashTable *seen,
                           const struct code_point *point);

/* For every file of the user's that a stack has: any of its lines can be a finding's place. */
void source_sums_add_all(struct code_points *points, GHashTable *seen);
