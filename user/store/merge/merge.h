/* Joins recordings, such as those of a job's nodes or ranks, into one file. */
#pragma once

#include "profile/profile.h"

struct merge_result {
    unsigned files;
    unsigned processes;
    unsigned threads;
    bool complete;
};

/*
 * paths are profiles or jobs' folders, and end with NULL. Holds one input in memory at a time,
 * beside the stacks and threads of all. A failure leaves every file as it was.
 */
bool profiles_merge(const char *const *paths, const char *output, struct merge_result *result,
                    GError **error);

/* One profile as it is, or several as if they had been merged. */
struct profile *profiles_read(const char *const *paths, GError **error);
