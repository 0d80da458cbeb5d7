#include "profile/stored_table.h"

/* clang-format off */
const struct stored_table *const stored_tables[] = {
    &strings_table,
    &recording_table,
    &origins_table,
    &notes_table,
    &frames_table,
    &stacks_table,
    &processes_table,
    &threads_table,
    &region_calls_table,
    &locks_table,
    &deadlocks_table,
    &contexts_table,
    &code_parts_table,
    &code_marks_table,
    &code_sources_table,
    &shared_accesses_table,
    &totals_table,
    &timeline_table,
    NULL,
};
/* clang-format on */
