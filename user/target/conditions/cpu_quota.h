/* The limit that a process's cgroups, of version 1 or 2, put on its CPU time. */
#pragma once

#include <sys/types.h>

#include "profile/profile.h"

struct quota_watch;

/* Counts throttling from now on. NULL if the thread is gone, or its cgroup cannot be seen. */
struct quota_watch *quota_watch_new(pid_t tid);
void quota_watch_free(struct quota_watch *watch);

/* Whether the thread is known to be in another cgroup by now. */
bool quota_watch_is_stale(const struct quota_watch *watch, pid_t tid);

/* A cgroup that has been removed keeps its last figures. */
struct quota quota_watch_read(struct quota_watch *watch);
