/* Joins recordings, such as those of a job's nodes or ranks, into one file. */
#pragma once

#include "profile/profile.h"

struct merge_result {
    unsigned processes;
    unsigned threads;
    bool complete;
};

/*
 * inputs ends with NULL. Holds one input in memory at a time, beside the stacks and threads of all.
 * A failure leaves every file as it was.
 */
bool profiles_merge(const char *const *inputs, const char *output, struct merge_result *result,
                    GError **error);
