/* The timeline chunk by chunk, for storing, merging and cutting it. */
#pragma once

#include "profile/chunk.h"
#include "profile/profile.h"

/* Adds a chunk that is encoded already, and takes over its bytes. */
void timeline_append(struct profile *profile, const struct chunk *chunk);

/* Holds chunks that stay out of memory until they are needed. Any of its answers may be bad. */
struct chunk_source {
    /* Appends a struct chunk for each, with no runs. */
    bool (*list)(void *data, GArray *chunks, GError **error);
    bool (*fetch)(void *data, uint32_t index, GBytes **runs, GError **error);
    /* Reports that a chunk does not decode, and returns false. */
    bool (*refuse)(void *data, uint32_t index, GError **error);
    GDestroyNotify free;
};

/* Takes over data. */
void timeline_read_from(struct profile *profile, const struct chunk_source *source, void *data);

typedef void chunk_visitor(const struct chunk *chunk, const GArray *runs, void *data);

/* Visits the chunks that overlap [from_ns, to_ns), decoded. */
bool timeline_visit_chunks(struct profile *profile, uint64_t from_ns, uint64_t to_ns,
                           chunk_visitor *visit, void *data, GError **error);

typedef bool encoded_chunk_visitor(const struct chunk *chunk, void *data, GError **error);

/* Ends the open chunk, and visits them all without decoding them. */
bool timeline_visit_encoded(struct profile *profile, encoded_chunk_visitor *visit, void *data,
                            GError **error);
