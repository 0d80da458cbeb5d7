/* The file in which a profile is being written. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct new_file {
    char *name;     /* for messages */
    char *path;     /* absolute, of a new empty file that only its owner can read */
    int fd;         /* of that file */
    bool streamed;  /* the file is a temporary one */
    bool to_stdout; /* and is copied there at the end */
    bool pending;   /* the file is PATH.new: see earlier_files.h */
};

struct new_file *new_file_create(const char *path, GError **error);

/* Once the database is open. Returns true if the file is temporary, and now has no name. */
bool new_file_hide(struct new_file *file);

/* Whether `path` no longer leads to the file. */
bool new_file_has_moved(const struct new_file *file);

/* Makes `path` true again: the file's new name, or that of a copy if it was removed. */
bool new_file_follow(struct new_file *file, GError **error);

/*
 * Close the database first. With is_run, a pending file takes PATH only if
 * earlier_files_may_yield(). Afterwards `name` is where the profile is.
 */
bool new_file_finish(struct new_file *file, bool is_run, GError **error);

void new_file_free(struct new_file *file);

/* Removes the file, and frees it. */
void new_file_discard(struct new_file *file);
