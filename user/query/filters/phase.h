/* The times at which a function is on the stack of each process's primary thread. */
#pragma once

#include "profile/timeline.h"

struct phase;

/* `frames` is a set from spelling_find(). Looks at the ticks in [from_ns, to_ns). */
struct phase *phase_find(struct profile *profile, GHashTable *frames, uint64_t from_ns,
                         uint64_t to_ns, GError **error);
void phase_free(struct phase *phase);

bool phase_has_process(const struct phase *phase, uint32_t process);
bool phase_has_instant(const struct phase *phase, uint32_t process, uint64_t time_ns);

/* Visits the parts of a span that lie in the phase of its thread's process. */
void phase_clip(const struct phase *phase, const struct span *span, span_visitor *visit,
                void *data);

/* As a mean over the processes that ran side by side. `passes` is by process, or NULL for all. */
uint64_t phase_wall_ns(const struct phase *phase, const bool *passes);
