/* Where a recording goes: a file that grows as it runs, or a stream that gets it at the end. */
#pragma once

#include <sys/types.h>

#include "profile/profile.h"

struct destination;

/*
 * pattern is "-" for standard output, or a path in which %h, %p and %r stand for the host, and for
 * target's pid and MPI rank. Changes no file yet, but may block on a FIFO.
 */
struct destination *destination_new(const char *pattern, pid_t target, GError **error);
bool destination_is_standard_output(const char *pattern);

/* NULL for a stream. */
const char *destination_path(const struct destination *destination);

/* Borrows profile. */
bool destination_open(struct destination *destination, struct profile *profile, GError **error);
bool destination_commit(struct destination *destination, GError **error);

/* Keeps what was committed, and sends it to a stream. */
bool destination_close(struct destination *destination, GError **error);

/* If it was not closed, every file is left as it was before. */
void destination_free(struct destination *destination);
