/* Finds a thread's total for a context, and knows which totals the file has not seen yet. */
#pragma once

#include "profile/timeline_private.h"

struct totals_index *totals_index_new(void);
void totals_index_free(struct totals_index *index);

/* Returns the timeline's note for this total. It is valid until the next call. */
struct latest_run *totals_add(struct profile *profile, uint32_t thread, uint32_t context,
                              uint64_t amount);

/* Call it before each of a list of additions, with the rest of the list. */
void totals_prefetch(const struct profile *profile, const struct total *coming, size_t count);

/* Frees the totals. A writer that has stored them will only add to the file's from now on. */
void totals_forget(struct profile *profile);
