/* From the words of abi/python.h to functions and lines. The process's memory is untrusted. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "abi/python.h"

/* These live as long as their names, and equal ones are one object. */
struct python_function {
    char *name; /* NULL if its code object was gone before it could be read */
    char *file;
    uint32_t first_line; /* 0 for code that the interpreter has made up */
    uint32_t *frame;     /* where the profile's frame for it is kept once it has been made */
};

struct python_frame {
    const struct python_function *function;
    uint32_t line; /* or 0 */
    bool is_entry;
};

struct python_stack {
    bool lacks_callers;
    bool lacks_leaf;
    uint32_t depth;
    struct python_frame frames[]; /* outermost first */
};

struct python;
struct python_names;

void python_names_free(struct python_names *names);

/* Reads what it does not know yet from the process. Free the result with g_free. */
struct python_stack *python_name_frames(struct python *python, pid_t pid, const __u64 *words,
                                        uint32_t count, bool lacks_callers);

static inline size_t python_stack_size(const struct python_stack *stack)
{
    return sizeof(*stack) + stack->depth * sizeof(*stack->frames);
}
