/* The profile's rows for one image and its threads, and the attribution of their samples. */
#pragma once

#include "openmp/stack/code_points.h"
#include "record/pipeline/code_keeper.h"
#include "record/pipeline/sharing_watch.h"
#include "sampler/sample.h"

struct followed_process;

/* Adds the process's row. */
struct followed_process *process_new(struct code_points *points, const struct image *image);

/* Brings the row, and what the shim has counted, up to date. */
void process_update(struct followed_process *process);

void process_free(struct followed_process *process);

/* Adds a sample to the snapshot being made. Returns whether it is the first. */
bool process_add_sample(struct followed_process *process, uint64_t tick,
                        const struct sample *sample);
void process_close_snapshot(struct followed_process *process, uint64_t tick,
                            struct code_keeper *code, struct sharing_watch *sharing);

void process_add_event(struct followed_process *process, uint64_t tick,
                       const struct sample *sample);
