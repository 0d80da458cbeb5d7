/* Whether what a thread does is useful, or else the cause that it is lost to. */
#pragma once

#include "findings/activity/lock_groups.h"
#include "findings/cause.h"

struct activity {
    enum cause cause;
    double part;      /* of the time that is the cause's. The rest is useful */
    uint32_t subject; /* as in struct ledger_key */
};

/* What is known of the whole selection, and looked up by stack. */
struct activities;

/* Borrows both. */
struct activities *activities_new(const struct selection *selection,
                                  const struct lock_groups *locks);
void activities_free(struct activities *activities);

/* Of the thread itself or, for blame, of the culprit. The context must be the profile's own. */
struct activity activity_of(const struct activities *activities, const struct context *context);

/* Whether a stack is inside the allocator's functions for giving memory back. */
bool place_frees_memory(const struct profile *profile, uint32_t stack);

/* Whether a stack in the runtime is there to create, find or finish tasks. */
bool place_handles_tasks(const struct profile *profile, uint32_t stack);
