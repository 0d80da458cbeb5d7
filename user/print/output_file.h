/* Where a command's result goes. A failure leaves an existing file as it was. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

struct output_file;

/*
 * A path of "-" is standard output. A regular file is replaced by output_file_commit(); a device or
 * a pipe is written in place. Acts as identity_of_invoker(). Refuses to write to a profile, or to
 * any of the inputs, a list of paths that ends in NULL.
 */
struct output_file *output_file_open(const char *path, const char *const *inputs, GError **error);

/* Writes need no checks: output_file_commit() reports their failure. */
FILE *output_file_stream(const struct output_file *file);
bool output_file_commit(struct output_file *file, GError **error);

/* Discards what was not committed. */
void output_file_free(struct output_file *file);
typedef struct output_file OutputFile;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OutputFile, output_file_free)
