/* Puts the recordings of one MPI job on one clock. */
#pragma once

#include "profile/profile.h"

/*
 * starts has each input's started_unix_ns, and is corrected to the clock of the earliest rank. What
 * was corrected, or could not be checked, is noted in merged. Inputs that repeat a rank are of
 * several jobs, and are left as they are.
 */
bool align_ranks(const char *const *inputs, uint64_t *starts, struct profile *merged,
                 GError **error);
