/* The ways to write a function, for every option that takes one. docs/report.md lists them. */
#pragma once

#include "profile/profile.h"

typedef bool frame_test(const struct profile *profile, uint32_t frame, const void *data);

/* For a set of frames as the data. */
frame_test frame_is_among;

/*
 * A new set of the frames that `wanted` names: all of a function, all of a region's or task's body,
 * or one line. Of the frames that pass the test, if there is one, it has those that fit best.
 */
GHashTable *spelling_find(struct profile *profile, const char *wanted, frame_test *test,
                          const void *data);

/* The names of their functions, such as "a::f, b::f". Free with g_free. */
char *spelling_title(struct profile *profile, GHashTable *frames, bool tells_overloads_apart);

/* Sets the error for a name that fits nothing, and returns false. */
bool spelling_refuse(const struct profile *profile, const char *wanted, GError **error);

static inline bool frames_have(GHashTable *frames, uint32_t frame)
{
    return g_hash_table_contains(frames, GUINT_TO_POINTER(frame));
}
