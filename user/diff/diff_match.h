/* Finds which item of one build is which of another, although lines have moved. */
#pragma once

#include "diff/diff_items.h"

/* One of the two is NULL for an item with no counterpart. */
typedef void pair_visitor(const struct diff_item *old, const struct diff_item *new, void *data);

/* Visits every item of two sorted lists exactly once. */
void diff_match(const GPtrArray *old, const GPtrArray *new, pair_visitor *visit, void *data);
