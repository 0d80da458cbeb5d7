/* The data behind the HTML report's source view. */
#pragma once

#include <jansson.h>

#include "export/view.h"

/*
 * [{path, note, lines}]. A line is [number, text, pragma, work, total, wait, blame], with times in
 * nanoseconds. `text` is null unless the view embeds source, and `note` then says why, if it can.
 */
json_t *html_source_json(const struct view *view);
