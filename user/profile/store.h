/* The profile's file. docs/format.md describes it. */
#pragma once

#include "profile/profile.h"

#define DEFAULT_PROFILE_PATH "ompbpf.data"

struct profile *profile_read(const char *path, GError **error);

/* Writes a profile that is still growing. All files are created as identity_of_invoker(). */
struct profile_writer;

/* Keeps an existing file as PATH.old. Borrows profile. */
struct profile_writer *profile_writer_open(const char *path, struct profile *profile,
                                           GError **error);

/* Stores what has changed in one transaction, and drops the stored timeline from memory. */
bool profile_writer_commit(struct profile_writer *writer, GError **error);
void profile_writer_close(struct profile_writer *writer);

/* Instead of closing, when nothing was recorded: removes the file and puts PATH.old back. */
void profile_writer_discard(struct profile_writer *writer);

/* Writes a whole profile at once. */
bool profile_write(struct profile *profile, const char *path, GError **error);
