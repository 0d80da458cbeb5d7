/*
 * What a command would have inherited from whoever typed it, had sudo not come between: their
 * environment, limits and umask. All of it is the user's own input, so the recorder never takes it
 * on. Without sudo it is this process's own.
 */
#pragma once

#include <stdbool.h>

/* Not to be changed or freed. */
char **caller_environment(void);

/* Each word is "NAME=VALUE", or "NAME" to unset it. words may be NULL. */
void caller_change_environment(char **words);

/* What sudo changed that could not be undone, as a note for the user; or NULL. */
const char *caller_remark(void);

/* Takes the caller's ids for good, and then their limits and umask. Sets errno on failure. */
bool caller_become(void);
