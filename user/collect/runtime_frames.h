/* The rules that read a runtime's own frames: where it calls a body, and whether it is waiting. */
#pragma once

#include "attribute/shape.h"
#include "collect/code_points.h"

/* Frames from one entry into the runtime on, root first. The first is the runtime's. */
struct run {
    const struct code_point *const *points;
    size_t count;
};

bool run_is_gnu(struct run run);

/* For a fork, or a worker's root: how many frames lead to the call of the body; 0 if none does. */
size_t run_body_call(struct run run);

/* For a worker's root. */
bool run_is_hidden_helper(struct run run);
enum worker_phase run_worker_phase(struct run run);

/* Describes a leaf that is in the run. The construct of a worker's root is CONSTRUCT_JOIN. */
void run_describe_leaf(struct run run, struct construct construct, struct shape *shape);

/* For a fork that calls its body from that many frames: whether it formed no team. */
bool run_is_serialized(struct run run, size_t body_call);
