/* The stack of a thread that runs in the kernel stands still, but its registers cannot be had. */
#pragma once

#include "sampler/finish_walk.h"

/* Unless the thread is known to be in the kernel, other chains can be those of calls that are over.
 */
enum last_call {
    ANY_CALL = 1 << 0,
    A_YIELD = 1 << 1,
    A_SYSTEM_CALL = 1 << 2,
};

struct frozen_stack {
    const struct walk_request *request;
    const GArray *recent;   /* the frames of one of the thread's samples */
    GHashTable *call_kinds; /* what is known of return addresses, from one walk to the next */
};

/*
 * Finds a chain of calls in the copy that reaches the root: the longest of those that begin most
 * like the recent one. Its innermost frame is the program's own, or the system's function that the
 * program called. Returns the depth, or 0.
 */
uint32_t walk_without_registers(const struct frozen_stack *stack, enum last_call last,
                                __u64 *frames);
