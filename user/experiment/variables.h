/* The variables that an experiment changes, as words: "NAME=VALUE", or "NAME" to unset it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define THREADS_PLACEHOLDER "{threads}"

/* The CPUs that the command may use, within any quota. */
unsigned usable_cpus(void);

/* What OMP_NUM_THREADS says, among the settings or else in the caller's environment; or the CPUs.
 */
unsigned threads_under(char **settings);

/* With the placeholder replaced by that number. Free with g_strfreev. */
char **command_with_threads(char **command, char **settings);

/* As a shell takes them: "A=1 B=2", or "env -u A B=2". settings may be NULL. Free with g_free. */
char *settings_text(char **settings);

/* The same, and then the command. Free with g_free. */
char *command_text(char **command, char **settings);

/* Whether the two set or unset a variable in common. */
bool settings_overlap(char **left, char **right);
