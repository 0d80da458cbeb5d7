/* The stack of a thread that runs in the kernel stands still, but its registers cannot be had. */
#pragma once

#include "sampler/finish_walk.h"

/* Unless the thread is known to be in the kernel, other chains can be those of calls that are over.
 */
enum last_call {
    ANY_CALL,
    A_YIELD,
    A_SYSTEM_CALL,
};

/*
 * Finds a chain of calls in the copy that reaches the root: the longest of those that begin most
 * like `recent`, which has the frames of one of the thread's samples. Its innermost frame is the
 * program's own, or the system's function that the program called. Returns the depth, or 0.
 */
uint32_t walk_without_registers(const struct walk_request *request, enum last_call last,
                                const GArray *recent, __u64 *frames);
