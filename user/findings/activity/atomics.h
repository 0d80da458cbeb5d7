/* Time at atomic instructions, from the code that the profile keeps. */
#pragma once

#include "profile/profile.h"

/* The work of one line of source, over the whole recording. */
struct atomic_line {
    uint64_t work_ns;
    uint64_t atomic_ns; /* the part in which an atomic instruction ran */
    uint32_t place;     /* of that instruction, which may be on the line before */
};

/* A new table from a frame to its struct atomic_line, for the lines that have such time. */
GHashTable *atomic_lines(const struct profile *profile);
