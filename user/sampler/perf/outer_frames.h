/* The frames of a stack that lie beyond the end of its copy. */
#pragma once

#include "sampler/finish_walk.h"

struct outer_frames;

struct outer_frames *outer_frames_new(void);
void outer_frames_free(struct outer_frames *outer);

/* Walks a whole stack: its copy, and then what the thread's memory has now, if that fits on. */
enum walk_outcome walk_beyond_copy(struct outer_frames *outer, const struct walk_request *request,
                                   uint32_t image, pid_t tid, __u64 *frames, uint32_t *depth);
