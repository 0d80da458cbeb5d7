/* `ompbpf report`, for people and for scripts. docs/report.md describes both. */
#pragma once

#include <jansson.h>

#include "findings/findings.h"
#include "print/terminal.h"
#include "query/functions.h"
#include "query/summary.h"

/* Long lists are cut short, unless all_rows is set. */
void report_print(const struct terminal *terminal, const struct summary *summary,
                  struct visible_stacks *visible, bool all_rows, const struct findings *findings);

/* A new reference. */
json_t *report_json(const struct summary *summary, struct visible_stacks *visible,
                    const struct findings *findings);

/* The views of --callers and --callees. A list that is NULL is left out. */
void report_print_neighbours(const struct terminal *terminal, const struct profile *profile,
                             const struct function_neighbours *neighbours);
json_t *report_json_neighbours(const struct profile *profile,
                               const struct function_neighbours *neighbours);
