/* Text that came from the target. */
#pragma once

#include <glib.h>

/*
 * A copy that is valid UTF-8 and cannot steer a terminal: control characters, bidirectional
 * overrides and invalid bytes are spelled \xNN. Applying it twice changes nothing. Free with
 * g_free.
 */
char *text_printable(const char *text);

/* Sorted by its keys, which are strings that it frees. free_value may be NULL. */
GTree *text_tree_new(GDestroyNotify free_value);
