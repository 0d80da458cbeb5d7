/* Touching files with someone else's rights, from a process that runs as root. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* A user, with their groups. */
struct identity;

/* Whoever typed the command: sudo's caller, or else the current user. Not to be freed. */
const struct identity *identity_of_invoker(void);
uid_t identity_uid(const struct identity *identity);

/* This run's command line as it works under sudo, whose PATH may lack ompbpf. */
const char *sudo_command_line(void);

bool has_capability(int capability);

/* Turns the whole process into identity for good, as before an exec. Sets errno on failure. */
bool identity_become(const struct identity *identity);

/*
 * Between these two calls the calling thread reaches files as identity does, and what it creates
 * belongs to identity. Pairs do not nest. Without root they do nothing.
 */
void identity_enter(const struct identity *identity);
void identity_leave(void);

/* The file system as a process sees it: its root, with its user's rights. Outlives the process. */
struct file_view;

/* NULL if the process is gone. */
struct file_view *file_view_of_process(pid_t pid);
/*
 * A new reference, for a process that has gone since the view was taken. If it was root it may have
 * become anyone, so the result has nobody's rights. NULL for NULL.
 */
struct file_view *file_view_without_root_rights(struct file_view *view);
struct file_view *file_view_ref(struct file_view *view);
void file_view_unref(struct file_view *view);

/*
 * Opens path for reading, inside the view's root and with its user's rights. Returns -1 for
 * anything but a regular file; a FIFO or a device is never opened.
 */
int file_view_open(const struct file_view *view, const char *path);

/* The same check for a path that ompbpf chose itself, such as /proc/PID/map_files/RANGE. */
int open_regular_file(const char *path);
