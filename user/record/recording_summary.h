/* What `record` says at its end. */
#pragma once

#include "profile/profile.h"
#include "target/launch/shims.h"

/* Adds notes on what the user may expect of the profile and will not find. */
void recording_summary_add_notes(struct profile *profile, enum shim offered);

/* To standard error. path is NULL if the profile went to a stream. */
void recording_summary_print(const struct profile *profile, const char *path, const char *to_read);
