/* What profile_charge() charged when, kept as compressed chunks of about a second. */
#pragma once

#include "profile/profile.h"

/* A run of ticks that were charged alike. Times count from the recording's start. */
struct span {
    uint64_t start_ns;
    uint64_t duration_ns;
    uint64_t amount; /* over the whole span */
    uint32_t thread;
    uint32_t context;
};

typedef void span_visitor(const struct span *span, void *data);

/*
 * Visits the spans of every measure, clipped to the ticks in [from_ns, to_ns). One thread's
 * MEASURE_TIME spans come in order. A profile that came from a file reads its chunks here, one at
 * a time, and fails if one is damaged.
 */
bool timeline_visit(struct profile *profile, uint64_t from_ns, uint64_t to_ns, span_visitor *visit,
                    void *data, GError **error);

/* When the last span ends. In a merged profile that can be later than recording.wall_ns. */
bool timeline_end_ns(struct profile *profile, uint64_t *end_ns, GError **error);

/*
 * The first tick at or after from_ns, or UINT64_MAX; and the longest period from there on. Call
 * timeline_end_ns() first, which reads the list of chunks.
 */
uint64_t timeline_next_tick_ns(const struct profile *profile, uint64_t from_ns,
                               uint64_t *period_ns);

/* Frees the chunks that end before the given time, for a window that moves. */
void timeline_forget_before(struct profile *profile, uint64_t time_ns);
