/* Finding the shims, and getting one into a command through its environment. */
#pragma once

#include <glib.h>

enum shim {
    SHIM_NONE,
    SHIM_PLAIN,
    SHIM_LOCKS,
};

/* Looks beside the running ompbpf, then where `make install` puts it. Free with g_free. */
char *shim_find(enum shim shim, GError **error);

/*
 * caller_environment(), changed so that a command of identity_of_invoker() loads the shim. Free
 * with g_strfreev. If the user's own settings keep OMPT from the shim they stay, and *remark says
 * so.
 */
char **shim_environment(enum shim shim, char **remark, GError **error);
