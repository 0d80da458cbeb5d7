/* What the source calls a lock. */
#pragma once

#include "openmp/stack/code_points.h"
#include "profile/locks.h"

/* The program's call that asked for a lock. */
struct lock_call {
    struct module *module;
    uint64_t object;    /* the static object that it was given, or 0 */
    const char *callee; /* or NULL */
};

/* From the innermost frame of the program's among locations, which are innermost first. */
struct lock_call lock_call_in(struct code_points *points, const struct code_location *locations,
                              size_t count);

/* Those locations as a stack of the profile, without the runtime's and the shim's frames. */
uint32_t lock_stack_of(struct code_points *points, const struct code_location *locations,
                       size_t count);

/* The static data at an address of the process, as a call that is given it. */
struct lock_call lock_object_at(const struct image *image, uint64_t address, uint64_t time_ns);

/* A variable, a critical section's name or, for a lock that can have none, its kind. Else NULL. */
char *lock_source_name(enum lock_kind kind, const struct lock_call *call);

/* "PREPOSITION FUNCTION FILE:LINE", for a lock with no name of its own. Free both with g_free. */
char *lock_place_name(const struct profile *profile, const char *preposition, uint32_t stack);
