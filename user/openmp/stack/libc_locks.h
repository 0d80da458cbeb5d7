/* The locks that libc, libgfortran and libstdc++ take for themselves, as in rand() or malloc(). */
#pragma once

#include "openmp/stack/parser.h"

/* For a leaf in those libraries, whose frames start at `first`. */
void libc_describe_leaf(struct parser *parser, size_t first);

/* The function of theirs that a frame of the program's is calling, or NULL. */
const char *libc_call_between(const struct code_point *caller, const struct code_point *called);
