/* `ompbpf locks`, and the report's part on locks. docs/locks.md describes both. */
#pragma once

#include <jansson.h>

#include "print/terminal.h"
#include "query/locks/lock_figures.h"

struct locks_layout {
    guint max_rows;    /* of each list */
    guint max_places;  /* of each lock's holders and waiters */
    bool whole_stacks; /* for where a lock was created, and for deadlocks */
};

void locks_print(const struct terminal *terminal, const struct locks_summary *summary,
                 struct locks_layout layout);

/* Two parts of that. Each prints nothing if it has nothing. */
void locks_print_deadlocks(const struct terminal *terminal, const struct locks_summary *summary,
                           struct locks_layout layout);
void locks_print_waiting(const struct terminal *terminal, const struct locks_summary *summary,
                         struct locks_layout layout);

/* Writes row by row, as there can be hundreds of thousands. */
void locks_print_json(const struct locks_summary *summary, guint max_rows, FILE *out);

/* Sets "locks" and "deadlocks". Of the locks that no thread waited for, only the first are listed.
 */
void locks_add_to_json(json_t *report, const struct selection *selection);
