/* Locks and deadlocks. */
#include "profile/locks.h"
#include "store/relations/relation.h"

#define COUNTER_COLUMN(title, counter)                                                            \
    {                                                                                             \
        .name = (title), .type = STORED_SIGNED, .offset = offsetof(struct lock, counts[counter]), \
        .size = sizeof(int64_t)                                                                   \
    }

static const struct stored_column lock_columns[] = {
    ID_COLUMN(struct lock, process, processes_relation),
    UNSIGNED_COLUMN(struct lock, address),
    ID_COLUMN(struct lock, name, strings_relation),
    ID_COLUMN(struct lock, created, stacks_relation),
    UNSIGNED_COLUMN(struct lock, instances),
    UNSIGNED_COLUMN(struct lock, flags),
    ENUM_COLUMN(struct lock, kind, LOCK_KIND_COUNT),
    ENUM_COLUMN(struct lock, type, LOCK_TYPE_COUNT),
    ENUM_COLUMN(struct lock, protocol, LOCK_PROTOCOL_COUNT),
    COUNTER_COLUMN("acquisitions", COUNT_ACQUISITIONS),
    COUNTER_COLUMN("contended", COUNT_CONTENDED),
    COUNTER_COLUMN("timeouts", COUNT_TIMEOUTS),
    COUNTER_COLUMN("wait_ns", COUNT_WAIT),
    COUNTER_COLUMN("max_wait_ns", COUNT_MAX_WAIT),
    COUNTER_COLUMN("hold_ns", COUNT_HOLD),
    COUNTER_COLUMN("max_hold_ns", COUNT_MAX_HOLD),
    COUNTER_COLUMN("read_acquisitions", COUNT_READ_ACQUISITIONS),
    COUNTER_COLUMN("read_contended", COUNT_READ_CONTENDED),
    COUNTER_COLUMN("read_timeouts", COUNT_READ_TIMEOUTS),
    COUNTER_COLUMN("read_wait_ns", COUNT_READ_WAIT),
    COUNTER_COLUMN("read_max_wait_ns", COUNT_READ_MAX_WAIT),
    COUNTER_COLUMN("read_hold_ns", COUNT_READ_HOLD),
    COUNTER_COLUMN("read_max_hold_ns", COUNT_READ_MAX_HOLD),
    COUNTER_COLUMN("owner_changes", COUNT_OWNER_CHANGES),
    COUNTER_COLUMN("waits", COUNT_WAITS),
    COUNTER_COLUMN("signals", COUNT_SIGNALS),
    COUNTER_COLUMN("broadcasts", COUNT_BROADCASTS),
    COUNTER_COLUMN("unheard", COUNT_UNHEARD),
    COUNTER_COLUMN("contended_ns", COUNT_CONTENDED_TIME),
    COUNTER_COLUMN("max_contended_ns", COUNT_MAX_CONTENDED_TIME),
    {0},
};

static uint32_t add_checked_lock(struct profile *profile, const void *row)
{
    const struct lock *lock = row;

    for (int counter = 0; counter < LOCK_COUNTERS; counter++) {
        if (lock->counts[counter] < (lock_counter_is_maximum(counter) ? UNKNOWN : 0))
            return NO_ROW;
    }
    return lock->name ? profile_add_lock(profile, lock) : NO_ROW;
}

const struct relation locks_relation = {
    .name = "locks",
    .columns = lock_columns,
    .row_size = sizeof(struct lock),
    .first_id = 1,
    ROWS_IN(locks),
    .add = add_checked_lock,
};

static const struct stored_column deadlock_columns[] = {
    UNSIGNED_COLUMN(struct deadlock_step, position),
    ID_COLUMN(struct deadlock_step, thread, threads_relation),
    ID_COLUMN(struct deadlock_step, lock, locks_relation),
    ID_COLUMN(struct deadlock_step, stack, stacks_relation),
    ID_COLUMN(struct deadlock_step, acquired, stacks_relation),
    BOOL_COLUMN(struct deadlock_step, has_unknown_holder),
    {0},
};

static uint32_t add_checked_step(struct profile *profile, const void *row)
{
    const struct deadlock_step *step = row;
    GArray *steps = profile_deadlock_steps(profile);
    uint32_t next =
        steps->len ? g_array_index(steps, struct deadlock_step, steps->len - 1).position + 1 : 0;

    if (step->position != 0 && step->position != next)
        return NO_ROW;
    return g_array_append_vals(steps, step, 1)->len - 1;
}

const struct relation deadlocks_relation = {
    .name = "deadlock_steps",
    .columns = deadlock_columns,
    .row_size = sizeof(struct deadlock_step),
    ROWS_IN(deadlock_steps),
    .add = add_checked_step,
};
