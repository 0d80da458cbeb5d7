/* The recorder's side of abi/handover.h. A process has one handover at most. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "target/tables/shim_table.h"

/*
 * Returns the environment, changed so that a command's tables outlast its processes; or as it was,
 * if the machine has no segment to spare. Forks, so call it before starting a thread.
 */
char **handover_begin(char **environment);

/* The table that a process has in this segment. NULL with no error if that is none. */
struct shim_table *handover_take(uint64_t segment, pid_t creator, GError **error);

/* Told of each process that has ended, and whose segment is removed without having been taken. */
typedef void handover_loss(void *data, pid_t creator);

/* Removes the segments that were already there at the last call. Cheap enough to call often. */
void handover_discard_unclaimed(handover_loss *lost, void *data);

/* Removes those that were made before the recording began, and have not been taken. */
void handover_discard_earlier(void);

/* Removes all that are left; later processes make none. lost may be NULL. */
void handover_end(handover_loss *lost, void *data);
