/* The rules that read a runtime's own frames: where it calls a body, and whether it is waiting. */
#pragma once

#include "openmp/stack/code_points.h"
#include "openmp/stack/shape.h"

/* Frames from one entry into the runtime on, root first. The first is the runtime's. */
struct runtime_frames {
    const struct code_point *const *points;
    size_t count;
};

bool runtime_frames_is_gnu(struct runtime_frames frames);

/* For a fork, or a worker's root: how many frames lead to the call of the body; 0 if none does. */
size_t runtime_frames_body_call(struct runtime_frames frames);

/* For a worker's root. */
bool runtime_frames_is_hidden_helper(struct runtime_frames frames);
enum worker_phase runtime_frames_worker_phase(struct runtime_frames frames);

/* Describes a leaf that is in these frames. The entry point of a worker's root is ENTRY_JOIN. */
void runtime_frames_describe_leaf(struct runtime_frames frames, struct entry_point entry_point,
                                  struct shape *shape);

/* For a fork that calls its body from that many frames: whether it formed no team. */
bool runtime_frames_is_serialized(struct runtime_frames frames, size_t body_call);
