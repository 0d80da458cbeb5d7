/* Reading /proc/PID. A thread's id works as a pid. Strings are freed with g_free. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/*
 * In a pid namespace that has kept its parent's /proc, pids name other processes there. This then
 * mounts another /proc, for this process alone. Call it with one thread. Sets errno on failure.
 */
bool procfs_match_namespace(void);

/* The whole of /proc/PID/NAME, with a final NUL that *size (or NULL) leaves out. NULL on failure.
 */
char *procfs_read(pid_t pid, const char *name, size_t *size);

/* The value of one line of /proc/PID/status, such as "Tgid", or NULL. */
char *procfs_status(pid_t pid, const char *key);

/* The first number of such a value, or -1. */
long procfs_status_number(pid_t pid, const char *key, int base);

/* 0 or less if there is none. */
pid_t procfs_parent(pid_t pid);

/* The ids of its threads, as pid_t. */
GArray *procfs_threads(pid_t pid);

/* A thread that still has the process's memory, which a main thread that exited has not; or -1. */
pid_t procfs_live_thread(pid_t pid);

/* The pids of the children of all its threads, as pid_t. */
GArray *procfs_children(pid_t pid);

/* The strings of "environ" or "cmdline", or NULL. Free with g_strfreev. */
char **procfs_words(pid_t pid, const char *name);

/* All that a thread's program was started with. NULL if it is gone, or still in exec. */
char **procfs_environment(pid_t tid);
