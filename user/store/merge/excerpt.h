/* A stretch of a recording, as a profile of its own. */
#pragma once

#include "profile/profile.h"

/*
 * What the timeline holds between two moments, each given as a copy of profile->recording from that
 * time. Ids stay the same. Counts that run from the start and cannot be cut, such as a region's
 * calls, become unknown.
 */
struct profile *profile_excerpt(struct profile *profile, const struct recording *from,
                                const struct recording *to, GError **error);
