/*
 * The profiles around PATH. While PATH holds one, the next is written as PATH.new. Once that is
 * finished, it takes PATH, whose profile becomes PATH.old. Two rules protect good profiles:
 *
 * - A run that is empty or unfinished, or failed before any parallel region, stays in PATH.new.
 * - A failed or unfinished run that has to make way never replaces a good one. It becomes
 *   PATH.failed.
 *
 * No file is moved or removed unless it is a profile, a profile's journal, or empty. All paths are
 * absolute.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Frees PATH or PATH.new for a new profile, and returns which. */
char *earlier_files_make_room(const char *path, GError **error);

/* Whether the run in PATH.new should take PATH. If not, says so on standard error. */
bool earlier_files_may_yield(const char *path);

/* Moves PATH.new to PATH. */
bool earlier_files_yield(const char *path, GError **error);
