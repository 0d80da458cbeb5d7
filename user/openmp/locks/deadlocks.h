/* Finds threads that wait for one another in a cycle, and keeps the profile's list of them. */
#pragma once

#include "openmp/snapshot/snapshot.h"

/* One for each process. */
struct deadlock_watch;

struct deadlock_watch *deadlock_watch_new(struct profile *profile, uint32_t process,
                                          const struct lock_namer *locks);
void deadlock_watch_free(struct deadlock_watch *watch);

/* Takes the views of an attributed snapshot. */
void deadlock_watch_look(struct deadlock_watch *watch, uint64_t tick,
                         const struct thread_view *views, size_t count);
