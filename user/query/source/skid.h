/*
 * A sample has the address of the instruction after the one that ran, which can be another line's.
 * The profile's kept code shows how much of each line's work that is.
 */
#pragma once

#include "profile/profile.h"

/* Places are frames of the user's code. */
struct skid {
    uint32_t to;
    double part; /* of the work that was sampled at the place, over the whole run */
};

/* An array of struct skid that the profile keeps, or NULL if the place's work is all its own. */
const GArray *skids_from(const struct profile *profile, uint32_t place);
