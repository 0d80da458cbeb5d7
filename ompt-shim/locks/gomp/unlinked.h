/*
 * A library that is compiled with -fopenmp but linked without it names no version of libgomp's
 * functions, so the loader may bind its calls past the hidden wrappers. They are rebound as it
 * starts, provided that the process has only one runtime which they could mean.
 */
#pragma once

#include <link.h>
#include <stdbool.h>

/* Whether the file calls a wrapped function of libgomp without having been linked with it. */
bool has_unlinked_calls(const struct link_map *file);
