/*
 * The conditions that a selection's counted processes and their OpenMP threads ran under. They are
 * those of the whole recording, whatever the range of time or the region.
 */
#pragma once

#include "query/summary.h"

/*
 * A text is NULL if the profile does not know. Where processes or threads differ, it lists the
 * different values in order, with " | " between them.
 */
struct conditions {
    GTree *settings; /* a text for each name, or NULL */
    char *machine;
    char *allowed_cpus;
    char *seen_cpus;
    char *quota;
    int64_t migrations;     /* or UNKNOWN */
    struct quota throttled; /* of the most throttled process */
    uint64_t running_ns;    /* 0 if steal time is not known */
    uint64_t stolen_ns;
};

struct conditions *conditions_new(const struct summary *summary);
void conditions_free(struct conditions *conditions);
typedef struct conditions Conditions;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Conditions, conditions_free)

/* From 0 to 1, or NAN if not known. */
double conditions_throttled_share(const struct conditions *conditions);
double conditions_stolen_share(const struct conditions *conditions);

/* Of a thread's time on a CPU; 0 if not known. */
static inline double thread_stolen_share(const struct thread *thread)
{
    return (double)MIN(thread->stolen_ns, thread->running_ns) / (double)MAX(thread->running_ns, 1);
}

/* A new tree of a process's values by name, or NULL if they are not known. */
GTree *process_settings(const struct profile *profile, const struct process *process);

/* A new array of struct cpu_mask, from a process's host_cores or host_nodes. No CPU is in two. */
GArray *cpu_groups(const struct profile *profile, uint32_t lists);
