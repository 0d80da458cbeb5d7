/* The timeline as the rest of profile/ uses it. */
#pragma once

#include "profile/timeline_chunks.h"

struct listed_chunk {
    struct chunk chunk;
    uint32_t index; /* in the source, if the chunk has no runs */
};

struct timeline {
    GArray *sealed;                    /* struct listed_chunk */
    const struct chunk_source *source; /* or NULL */
    void *source_data;
    bool source_is_listed;
    GArray *runs; /* of the open chunk */
    uint64_t first_tick;
    struct chunk open;
    uint32_t tick_limit;
    uint32_t latest_tick; /* in the open chunk, at which a run was charged */
};

struct timeline *timeline_new(void);
void timeline_free(struct timeline *timeline);

/* What the timeline notes beside each total. */
struct latest_run {
    uint16_t index;
    uint16_t tick; /* the low bits of its last */
};

/* Adds a run from a tick on, or extends the latest run of the same total. */
void timeline_charge(struct profile *profile, uint64_t tick, const struct charge_run *run,
                     struct latest_run *latest);

/* Ends the open chunk. */
void timeline_seal(struct profile *profile);
