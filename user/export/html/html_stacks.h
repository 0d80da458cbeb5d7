/* The data behind the HTML report's flame graph and timeline. */
#pragma once

#include <jansson.h>

#include "export/view.h"

/*
 * Adds these keys to data. Times are nanoseconds. "Packed" bytes are gzipped and in base64.
 *
 *   metrics   [{name, description, bit, unit}]    unit: the event's name, or null for time
 *   states    [{name, colour}]
 *   labels    [{text, kind, colour, file, line}]
 *   nodes     {parent: [], label: []}             the top-down tree; node 0 is the root
 *   paths     {node: [], metrics: [], total: []}  a stack, with the bits of the metrics it is in
 *   slices    {axis, entries}                     packed struct slice_entry, whose key is a path
 *   timeline  {axis, threads, omitted, shares}    packed state_grid_shares()
 */
bool html_add_stacks(json_t *data, const struct view *view, GError **error);
