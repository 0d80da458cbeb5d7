/* What time is charged to, and the accesses to shared cache lines that were made there. */
#include "profile/shared_accesses.h"
#include "store/relations/relation.h"

static void get_context(const struct profile *profile, uint32_t id, void *row)
{
    *(struct context *)row = *profile_context(profile, id);
}

static uint32_t add_context(struct profile *profile, const void *row)
{
    return profile_intern_context(profile, row);
}

static const struct stored_column context_columns[] = {
    ENUM_COLUMN(struct context, measure, MEASURE_COUNT),
    ENUM_COLUMN(struct context, state, STATE_COUNT),
    ENUM_COLUMN(struct context, cause_state, STATE_COUNT),
    UNSIGNED_COLUMN(struct context, flags),
    ID_COLUMN(struct context, stack, stacks_relation),
    ID_COLUMN(struct context, region, frames_relation),
    ID_COLUMN(struct context, construct, frames_relation),
    UNSIGNED_COLUMN(struct context, team_size),
    ID_COLUMN(struct context, lock, locks_relation),
    ID_COLUMN(struct context, lock_site, stacks_relation),
    BOOL_COLUMN(struct context, is_resting),
    {0},
};

const struct relation contexts_relation = {
    .name = "contexts",
    .columns = context_columns,
    .row_size = sizeof(struct context),
    .first_id = 1,
    .append_only = true,
    .count = profile_context_count,
    .get = get_context,
    .add = add_context,
};

static const struct stored_column access_columns[] = {
    ID_COLUMN(struct shared_access, thread, threads_relation),
    ID_COLUMN(struct shared_access, context, contexts_relation),
    ID_COLUMN(struct shared_access, source, stacks_relation),
    UNSIGNED_COLUMN(struct shared_access, address),
    ENUM_COLUMN(struct shared_access, size, CACHE_LINE_SIZE + 1),
    BOOL_COLUMN(struct shared_access, writes),
    BOOL_COLUMN(struct shared_access, only_stores),
    BOOL_COLUMN(struct shared_access, is_atomic),
    ID_COLUMN(struct shared_access, name, strings_relation),
    UNSIGNED_COLUMN(struct shared_access, work_ns),
    UNSIGNED_COLUMN(struct shared_access, overlap_ns),
    UNSIGNED_COLUMN(struct shared_access, simultaneous),
    {0},
};

const struct relation shared_accesses_relation = {
    .name = "shared_accesses",
    .columns = access_columns,
    .row_size = sizeof(struct shared_access),
    ROWS_IN(shared_accesses),
};
