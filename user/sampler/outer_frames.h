/* The frames of a stack that lie beyond the end of its copy. */
#pragma once

#include "sampler/finish_walk.h"

struct outer_frames;

struct outer_frames *outer_frames_new(void);
void outer_frames_free(struct outer_frames *outer);

/*
 * Walks a whole stack: its copy, and then what the thread's memory has now, if that fits on. If it
 * does not, *cut names the place at which the stack ends.
 */
enum walk_outcome walk_beyond_copy(struct outer_frames *outer, const struct walk_request *request,
                                   uint32_t image, pid_t tid, __u64 *frames, uint32_t *depth,
                                   uint64_t *cut);

/* A descriptor of the image's memory, which lasts until the next call; or -1. */
int outer_frames_memory(struct outer_frames *outer, uint32_t image, pid_t tid);

/* Appends the callers that were found for such a place, near that time. False if there are none. */
bool outer_frames_recall(const struct outer_frames *outer, uint64_t cut, uint64_t time_ns,
                         __u64 *frames, uint32_t *depth);

/* The time of the latest stack that went beyond its copy. */
uint64_t outer_frames_last_needed_ns(const struct outer_frames *outer);
