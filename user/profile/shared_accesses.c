#include "profile/shared_accesses.h"

#include "store/relations/relation.h"

static const struct stored_column columns[] = {
    ID_COLUMN(struct shared_access, thread, threads_relation),
    ID_COLUMN(struct shared_access, context, contexts_relation),
    ID_COLUMN(struct shared_access, source, stacks_relation),
    UNSIGNED_COLUMN(struct shared_access, address),
    ENUM_COLUMN(struct shared_access, size, CACHE_LINE_SIZE + 1),
    BOOL_COLUMN(struct shared_access, writes),
    ID_COLUMN(struct shared_access, name, strings_relation),
    UNSIGNED_COLUMN(struct shared_access, work_ns),
    UNSIGNED_COLUMN(struct shared_access, overlap_ns),
    UNSIGNED_COLUMN(struct shared_access, simultaneous),
    {0},
};

const struct relation shared_accesses_relation = {
    .name = "shared_accesses",
    .columns = columns,
    .row_size = sizeof(struct shared_access),
};

GArray *profile_shared_accesses(const struct profile *profile)
{
    return stored_rows(&shared_accesses_relation, profile);
}
