/* A comparison of two profiles as text, JSON and a flame graph. */
#pragma once

#include <jansson.h>

#include "base/format.h"
#include "diff/diff.h"
#include "print/terminal.h"
#include "query/stacks/metric.h"

/* The names of the two files, which are printable. */
struct diff_names {
    const char *old;
    const char *new;
};

void diff_print(const struct terminal *terminal, const struct diff *diff, struct diff_names names,
                bool all_rows);
json_t *diff_json(const struct diff *diff, struct diff_names names);
void diff_flamegraph(const struct diff *diff, struct diff_names names, enum metric metric,
                     FILE *out);

/* "+1.25 s" and "+12.5%". The second is "new" if there was nothing before. */
struct formatted format_change(const struct change *change);
struct formatted format_relative_change(const struct change *change);
