/* Opening a small profile takes longer than merging it, so a job's files are read in several
 * threads. */
#pragma once

#include "profile/profile.h"

typedef struct profile *profile_reader(const char *path, GError **error);
typedef bool profile_taker(struct profile *profile, size_t index, void *data, GError **error);

/* Gives each file's profile to take(), in order and in this thread, until one of them fails. */
bool read_ahead(const char *const *paths, profile_reader *read, profile_taker *take, void *data,
                GError **error);
