/*
 * The one GError domain. A message names the cause on its first line; a second line, if there is
 * one, names the cure.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define OMPBPF_ERROR g_quark_from_static_string("ompbpf")

/* Sets *error and returns false, so that a caller can `return fail(...)`. */
bool fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Writes "ompbpf: CAUSE" and the indented cure to standard error, with control bytes escaped. */
void print_failure(const GError *error);
void print_warning(const char *format, ...) G_GNUC_PRINTF(1, 2);
