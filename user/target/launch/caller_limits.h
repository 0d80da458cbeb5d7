/* The resource limits and umask of sudo's caller. sudo resets its own, so its parent's count. */
#pragma once

#include <stdbool.h>
#include <sys/resource.h>
#include <sys/types.h>

struct limits {
    struct rlimit of[RLIM_NLIMITS];
    mode_t umask;
};

/*
 * What a command would have had without this sudo above us. Hard limits stay within ours unless
 * may_raise. Returns false if some soft limit is not the caller's; *limits is usable all the same.
 */
bool limits_before_sudo(pid_t sudo, bool may_raise, struct limits *limits);

/* Raises the hard limits that are too low, which only root can. Both set errno on failure. */
bool limits_make_room(const struct limits *limits);
bool limits_apply(const struct limits *limits);
