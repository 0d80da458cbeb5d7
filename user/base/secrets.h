/* Keeps passwords and the like out of profiles, which get shared. */
#pragma once

#include <stddef.h>

/*
 * Joins arguments, each of which ends in a zero byte, with spaces. *** stands for each value whose
 * name says that it is a secret, and for the credentials in a URL. arguments[size] must be zero.
 * Free with g_free.
 */
char *command_without_secrets(const char *arguments, size_t size);
