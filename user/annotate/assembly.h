/* A hot path as an assembler's input, between the markers of llvm-mca and OSACA. */
#pragma once

#include "annotate/hot_paths.h"

/* Free with g_free. Calls are left as comments, as no model knows what they cost. */
char *assembly_of_path(const struct hot_path *path);
