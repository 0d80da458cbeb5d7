/* The parts of a stack that are in MPI or libc. */
#pragma once

#include "openmp/stack/parser.h"

/* Hides what happens inside a library, of which only the call matters. */
void library_skip(struct parser *parser, size_t first);

void library_parse_mpi_call(struct parser *parser);

/* A leaf in libc, or in a lock wrapper, that the program called. */
void library_describe_leaf(struct parser *parser);
