/* Random profiles, and comparing profiles whatever their ids. */
#pragma once

#include "profile/profile.h"

/* One process with the given pid, and no charges yet. */
struct profile *random_profile_new(int32_t pid, unsigned threads);

/* Charges every thread at each of the ticks, and some blame too. The same seed charges the same. */
void random_profile_charge(struct profile *profile, uint32_t seed, uint64_t from, uint64_t to);

/* Sorted lines that name each thread and context, with its total. Free with g_free. */
char *describe_totals(const struct profile *profile);

/* The same from the timeline, so that the two are equal for the whole of a recording. */
char *describe_timeline(struct profile *profile, uint64_t from_ns, uint64_t to_ns);

/* These two fail the test if the file cannot be written or read. */
void must_write(struct profile *profile, const char *path);
struct profile *must_read(const char *path);

/* Fails the test unless there is an error and its message holds the text. Clears the error. */
void assert_error_says(GError **error, const char *text);
void assert_unreadable(const char *path, const char *text);
