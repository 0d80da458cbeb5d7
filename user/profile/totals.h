/* Finds a thread's total for a context. */
#pragma once

#include "profile/timeline_private.h"

#define TOTALS_BATCH 64

struct totals_index *totals_index_new(void);
void totals_index_free(struct totals_index *index);

void totals_add(struct profile *profile, uint32_t thread, uint32_t context, uint64_t amount);

/* Adds up to TOTALS_BATCH. Gives the timeline's note for each, valid until the next addition. */
void totals_add_batch(struct profile *profile, const struct total *additions, size_t count,
                      struct latest_run **notes);

/* Empties profile->totals. */
void totals_forget(struct profile *profile);
