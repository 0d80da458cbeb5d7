/* Shorter forms of a function's name, or of a label that begins with one. */
#pragma once

#include <glib.h>

/* "a::B<int>::f<T> x.cc:7" becomes "a::B::f x.cc:7". Free with g_free. */
char *name_without_templates(const char *name);

/* What follows the name's first scope, or NULL if it has none. */
const char *name_after_scope(const char *name);

/*
 * The name, and ever shorter forms of it: without template arguments, and then with one scope less
 * each, down to the function's own name. Free with g_strfreev.
 */
char **name_forms(const char *name);
