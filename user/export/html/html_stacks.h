/* The data behind the HTML report's flame graph and timeline. */
#pragma once

#include <jansson.h>

#include "export/view.h"
#include "query/summary.h"

/*
 * Adds these keys to data. Times are nanoseconds. "Packed" bytes are gzipped and in base64.
 *
 *   metrics   [{name, description, bit, unit}]    unit: the event's name, or null for time
 *   states    [{name, colour}]
 *   labels    [{text, forms, function, kind, colour, file, line}]   forms: as name_forms() has them
 *   nodes     {parent: [], label: []}             the top-down tree; node 0 is the root
 *   paths     {node: [], total: [], ...}          a stack, and the other fields of struct path
 *   slices    {axis, entries}                     packed struct slice_entry, whose key is a path
 *   timeline  {axis, threads, omitted, shares}    packed state_grid_shares()
 *   phases    {process, list, shares}             one more lane; list: [{text, forms, colour, ns}]
 */
bool html_add_stacks(json_t *data, const struct view *view, const struct summary *summary,
                     const uint32_t *findings_of_context, GError **error);
