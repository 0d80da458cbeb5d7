/* One thread's row in the profile, and its samples as attribution sees them. */
#pragma once

#include "base/cpu_mask.h"
#include "openmp/snapshot/snapshot.h"
#include "sampler/sample.h"

struct recorded_thread {
    uint32_t index;
    struct thread_memory memory;
    uint64_t observed_tick;
    char name[sizeof(((struct thread_identity *)0)->name) + 1];
    int64_t earlier_migrations; /* before it was followed; UNKNOWN until it is seen */
    uint32_t allowed_count;
    struct cpu_mask allowed_cpus;
};

/* Adds the thread's row. Free with g_free. */
/* index is the profile's next row, or one to take over. */
struct recorded_thread *recorded_thread_new(struct profile *profile, uint32_t process,
                                            uint32_t index, const struct followed_thread *followed);

/* Fills all of a view but its frames. The view's data is the sample. */
void recorded_thread_view(struct recorded_thread *thread, uint64_t tick,
                          const struct sample *sample, struct thread_view *view);

/* Updates the row from an attributed view. Returns whether the thread's affinity has changed. */
bool recorded_thread_update(struct recorded_thread *thread, struct profile *profile,
                            const struct thread_view *view);

bool sample_is_in_exec(const struct sample *sample);
