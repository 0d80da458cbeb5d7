/* What the compilers' symbol names mean. */
#pragma once

#include <stdbool.h>

enum outlining {
    OUTLINED_NOT,
    OUTLINED_BODY,       /* NAME._omp_fn.N, .omp_outlined..N, NAME.omp_outlined, NAME..omp_par */
    OUTLINED_TASK_ENTRY, /* clang's wrapper around a task's body */
    OUTLINED_INNER,      /* with -g, clang wraps a region's body around this */
};

/* symbol may be NULL. */
enum outlining name_outlining(const char *symbol);

/*
 * Without its version and what the compiler appended, such as ".constprop.0" or "._omp_fn.1".
 * Free with g_free.
 */
char *name_undecorated(const char *symbol);

/* Whether name_undecorated() would change it. */
bool name_is_decorated(const char *symbol);

/* As g_pattern_match_simple(), which compiles its pattern at every call. */
bool name_matches(const char *name, const char *pattern);

/* As in the source: qualified, with no return type or parameter list. Free with g_free. */
char *name_in_source(const char *symbol);

/* The same for static data, where clang's "function.variable" has its dot to keep. */
char *name_of_variable(const char *symbol);
