/* Copies the shim's counts of region entries into the profile. */
#pragma once

#include "openmp/stack/code_points.h"

struct region_counter;

/* Of an image that was attached to, only the entries from now on are counted. */
struct region_counter *region_counter_new(struct code_points *points, const struct image *image,
                                          uint32_t process);
void region_counter_free(struct region_counter *counter);
void region_counter_update(struct region_counter *counter);
