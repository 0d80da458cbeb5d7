/* Reads a thread's Python frames from outside, where BPF has not. Safe in any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "abi/observation.h"
#include "abi/python.h"

struct python_thread {
    struct python_target target;
    pid_t tid;
    uint64_t stack_pointer; /* any that it has had */
    uint64_t state;         /* where it was last found, or 0 */
    uint64_t id;
};

/* Fills up to MAX_FRAMES words as abi/python.h describes them, and returns how many. */
uint32_t python_walk(struct python_thread *thread, __u64 *words, bool *lacks_callers);
