/* The place where a profile is written, and what was there before. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct new_file {
    char *name;     /* for messages */
    char *path;     /* absolute, of a new empty file */
    int fd;         /* of that file */
    bool streamed;  /* the file is a temporary one */
    bool to_stdout; /* and is copied there at the end */
    bool displaced; /* an earlier file is now PATH.old */
    bool aside;     /* and the earlier PATH.old still exists, under another name */
};

/* Moves a regular file that is in the way to PATH.old. Refuses anything else that is. */
struct new_file *new_file_create(const char *path, GError **error);

/* Once the database is open. Returns true if the file is temporary, and now has no name. */
bool new_file_hide(struct new_file *file);

/* The new file has data worth keeping: lets go of the earlier PATH.old. */
void new_file_keep(struct new_file *file);

/* Either of these frees file. Close the database first. */
bool new_file_finish(struct new_file *file, GError **error);
void new_file_discard(struct new_file *file);
