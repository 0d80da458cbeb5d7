/* What earlier formats meant, where a column that they lack does not say it all. */
#pragma once

#include "profile/profile.h"

/* Brings a context of that format up to date. Its stack is in the profile already. */
void migrate_context(const struct profile *profile, int format, struct context *context);
