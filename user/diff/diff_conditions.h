/* The conditions that differ between two runs. One that either does not know is no change. */
#pragma once

#include <jansson.h>

#include "diff/diff.h"
#include "print/terminal.h"

/* A new array of {kind, name, old, new}. */
json_t *diff_conditions_json(const struct diff *diff);

/* Prints nothing if none differs. */
void diff_print_conditions(const struct terminal *terminal, const struct diff *diff);
