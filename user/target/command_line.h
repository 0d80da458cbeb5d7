/* A process's command line, without its passwords and the like: profiles get shared. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Its start, as command_without_secrets() gives it, or NULL. */
char *command_line_of(pid_t pid);

/*
 * Joins arguments, each of which ends in a zero byte, with spaces. *** stands for each value whose
 * name says that it is a secret, and for the credentials in a URL. arguments[size] must be zero.
 * Free with g_free.
 */
char *command_without_secrets(const char *arguments, size_t size);

/* Whether an option or variable with this name holds a secret. */
bool is_secret_name(const char *name, size_t length);
