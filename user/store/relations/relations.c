#include "store/relations/relation.h"

/* clang-format off */
const struct relation *const relations[] = {
    &strings_relation,
    &recording_relation,
    &origins_relation,
    &notes_relation,
    &frames_relation,
    &stacks_relation,
    &processes_relation,
    &threads_relation,
    &region_calls_relation,
    &locks_relation,
    &deadlocks_relation,
    &contexts_relation,
    &code_parts_relation,
    &code_marks_relation,
    &code_sources_relation,
    &shared_accesses_relation,
    NULL,
};
/* clang-format on */
