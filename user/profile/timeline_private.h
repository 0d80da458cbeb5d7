/* The timeline as the rest of profile/ uses it. */
#pragma once

#include "profile/chunk.h"
#include "profile/profile.h"

struct relation_reader;

struct timeline *timeline_new(void);
void timeline_free(struct timeline *timeline);

/* What the timeline notes beside each total. */
struct latest_run {
    uint16_t index;
    uint16_t tick; /* the low bits of its last */
};

/* Adds a run of one tick, or extends the latest run of the same total. */
void timeline_charge(struct profile *profile, uint64_t tick, const struct charge_run *run,
                     struct latest_run *latest);

/* Adds a chunk that is encoded already, and takes over its bytes. */
void timeline_append(struct profile *profile, const struct chunk *chunk);

/* Takes over the reader, from which chunks are fetched when they are first needed. */
void timeline_read_from(struct profile *profile, struct relation_reader *reader);

typedef void chunk_visitor(const struct chunk *chunk, const GArray *runs, void *data);

/* Visits the chunks that overlap [from_ns, to_ns), decoded. */
bool timeline_visit_chunks(struct profile *profile, uint64_t from_ns, uint64_t to_ns,
                           chunk_visitor *visit, void *data, GError **error);
