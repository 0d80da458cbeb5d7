/* The stack of a thread that runs in the kernel stands still, but its registers cannot be had. */
#pragma once

#include "sampler/finish_walk.h"

/*
 * Finds the longest chain of calls in the copy that reaches the root. Its innermost frame is the
 * program's own, or the system's function that the program called. Returns the depth, or 0.
 * A preempted thread can still have the frames of a call that has returned, so of those only a
 * chain that ends in a yield is asked for.
 */
uint32_t walk_without_registers(const struct walk_request *request, bool only_yields,
                                __u64 *frames);
