/* The placeholders of `record -o`. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/*
 * Replaces %h, %p, %r and %% by the host, target's pid, its MPI rank and %. environment is that of
 * a command yet to start, or NULL. Free with g_free.
 */
char *output_name_expand(const char *pattern, pid_t target, char **environment, GError **error);
