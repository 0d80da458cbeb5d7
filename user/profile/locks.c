#include "profile/locks.h"

uint32_t profile_add_lock(struct profile *profile, const struct lock *lock)
{
    return g_array_append_vals(profile->locks, lock, 1)->len;
}

struct lock *profile_lock(const struct profile *profile, uint32_t id)
{
    g_assert(id >= 1 && id <= profile->locks->len);
    return &g_array_index(profile->locks, struct lock, id - 1);
}

uint32_t profile_lock_count(const struct profile *profile)
{
    return profile->locks->len + 1;
}

const char *profile_lock_name(const struct profile *profile, uint32_t id)
{
    return id ? profile_string(profile, profile_lock(profile, id)->name) : NULL;
}

GArray *profile_deadlock_steps(const struct profile *profile)
{
    return profile->deadlock_steps;
}

void profile_drop_disproved_deadlocks(struct profile *profile)
{
    GArray *steps = profile->deadlock_steps;

    for (guint i = steps->len; i-- > 0;) {
        const struct deadlock_step *step = &g_array_index(steps, struct deadlock_step, i);
        struct ending ending =
            profile_process(profile, profile_thread(profile, step->thread)->process)->ending;

        if (step->has_unknown_holder && ending.kind == ENDING_EXIT && !ending.code)
            g_array_remove_index(steps, i);
    }
}

const char *lock_kind_name(enum lock_kind kind)
{
    static const char *const names[LOCK_KIND_COUNT] = {
        "critical", "ordered",  "atomic",  "omp_lock", "omp_nest_lock", "mutex",
        "rwlock",   "spinlock", "condvar", "libc",     "spin",          "gil",
    };

    return names[kind];
}

const char *lock_type_name(enum lock_type type)
{
    static const char *const names[LOCK_TYPE_COUNT] = {
        NULL,       "normal",        "recursive",     "errorcheck",
        "adaptive", "prefer_reader", "prefer_writer", "prefer_writer_nonrecursive",
    };

    return names[type];
}

const char *lock_protocol_name(enum lock_protocol protocol)
{
    static const char *const names[LOCK_PROTOCOL_COUNT] = {NULL, "none", "inherit", "protect"};

    return names[protocol];
}
