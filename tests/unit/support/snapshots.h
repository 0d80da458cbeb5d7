/*
 * Made-up snapshots of one process. Stacks are written as for made_up_stack(), and "?" is a region
 * that the stack does not name. Thread N has the tid and serial N + 1; thread 0 is the main one.
 */
#pragma once

#include "openmp/snapshot/snapshot.h"

#define SCENE_MAX_THREADS 512

struct scene {
    struct profile *profile;
    struct attribution *attribution;
    uint64_t tick;
    size_t count;
    struct thread_memory memories[SCENE_MAX_THREADS];
    struct thread_view views[SCENE_MAX_THREADS];
    GPtrArray *allocations;
};

/* A lock's id is its address, and the place where it was taken is a frame named "taken". */
struct scene *scene_new(size_t thread_count);
void scene_free(struct scene *scene);

/* Of a thread that is no worker: it has opened every region on its stack. */
struct shape *scene_primary(struct scene *scene, const char *stack);

/* Of a worker: its stack starts with the region that it works in. */
struct shape *scene_worker(struct scene *scene, enum worker_phase phase, const char *stack);

/* Makes the leaf a wait inside the runtime. */
struct shape *waiting(struct shape *shape, enum state wait);

/* Gives a thread its shape for the coming tick, running and with no slot. */
struct thread_view *scene_set(struct scene *scene, size_t thread, struct shape *shape);
struct table_thread *scene_slot(struct scene *scene, size_t thread, enum table_role role,
                                enum table_state state);

void scene_attribute(struct scene *scene);

/* The totals of one measure, for one stack or for all if it is NULL. */
uint64_t scene_total(const struct scene *scene, enum measure measure, const char *stack);
