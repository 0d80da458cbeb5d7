/* The profile's file. docs/internals/format.md describes it. */
#pragma once

#include "profile/profile.h"

#define DEFAULT_PROFILE_PATH "ompbpf.data"

/* The file is untrusted. "-" is standard input. It stays open, for the timeline, until freed. */
struct profile *profile_read(const char *path, GError **error);

/* The same, with no warning about a later run. */
struct profile *profile_read_part(const char *path, GError **error);

/* The name of PATH.new, if a later run is there that has not taken PATH's place. Else NULL. */
char *profile_later_run(const char *path);
void profile_warn_of_later_run(const char *path);

/* Reads no more than the recording, its origins, notes, frames and strings. */
struct profile *profile_read_head(const char *path, GError **error);

/* The same, and its stacks and processes. */
struct profile *profile_read_processes(const char *path, GError **error);

/* Writes a profile that is still growing. All files are created as identity_of_invoker(). */
struct profile_writer;

/*
 * Replaces only profiles, as earlier_files.h describes. The path "-" is standard output, which gets
 * the file when the writer is closed. Borrows profile, whose frequency_hz should be set.
 */
struct profile_writer *profile_writer_open(const char *path, struct profile *profile,
                                           GError **error);

/*
 * Stores what has changed in one transaction, and drops the stored timeline from memory. It does
 * not wait for the disk, nor for a reader. After a failure the file holds the previous commit, and
 * every later commit fails too.
 */
bool profile_writer_commit(struct profile_writer *writer, GError **error);

/* Moves the totals and the timeline from memory to the transaction of the next commit. */
bool profile_writer_stage(struct profile_writer *writer, GError **error);

/* Commits for the last time, and frees the writer. A failure leaves the path as it was. */
bool profile_writer_close(struct profile_writer *writer, GError **error);

/* The same for a live recording, which is kept whatever fails. Replaces *path by where it is. */
bool profile_writer_close_run(struct profile_writer *writer, char **path, GError **error);

/* Instead of closing, when nothing was recorded: removes the file. */
void profile_writer_discard(struct profile_writer *writer);

/* Writes a whole profile at once, and leaves it as it is. A failure leaves the path as it was. */
bool profile_write(struct profile *profile, const char *path, GError **error);
