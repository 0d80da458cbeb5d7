/* Locks from one place or one array count as one, across processes too, and go by the first's id.
 */
#pragma once

#include "query/selection.h"

struct lock_groups;

struct lock_groups *lock_groups_new(const struct selection *selection);
void lock_groups_free(struct lock_groups *groups);

/* 0 for 0. */
uint32_t lock_group_of(const struct lock_groups *groups, uint32_t lock);

bool lock_group_is_deadlocked(const struct lock_groups *groups, uint32_t group);

/* Whether the time inside a group's sections was sampled, and not only the waiting for them. */
bool lock_group_has_sections(const struct lock_groups *groups, uint32_t group);

/* The group that threads waited for while one was inside the section at this site, or 0. */
uint32_t lock_group_of_section(const struct lock_groups *groups, uint32_t lock_site);

/* The group that a stack's function in the user's code waits for most, or 0. */
uint32_t lock_group_awaited_at(const struct lock_groups *groups, uint32_t stack);

/* Whether a stack is in the program's call to take or release a lock. */
bool place_calls_lock(const struct profile *profile, uint32_t stack);

/* Whether that call only tries an OpenMP lock. */
bool place_tests_lock(const struct profile *profile, uint32_t stack);
