/* What `record` says at its end. */
#pragma once

#include "capture/shims.h"
#include "profile/profile.h"

/* Adds notes on what the user may expect of the profile and will not find. */
void closing_words_add_notes(struct profile *profile, enum shim offered);

/* To standard error. path is NULL if the profile went to a stream. */
void closing_words_print(const struct profile *profile, const char *path);
