/* Puts Python's frames in the place of the interpreter's. For the files behind classify.h only. */
#pragma once

#include "openmp/stack/parser.h"

/* Lines the Python stack, which may be NULL, up with the parser's points. */
void python_frames_begin(struct parser *parser, const struct python_stack *stack);

/* Returns false, and does nothing, unless the point is the interpreter's and is to be hidden. */
bool python_frames_push(struct parser *parser, const struct code_point *point);

/* Whether the system's frames from `first` on wait for the GIL, or hand it over. */
bool python_frames_await_gil(const struct parser *parser, size_t first);
