/* Reads a stack's OpenMP structure from its frames. */
#pragma once

#include "attribute/shape.h"
#include "collect/code_points.h"

struct classified_stack {
    struct shape shape;
    bool hides_kernel; /* the leaf's frames are hidden, and so are the kernel's under them */
    /* The static object that a waiting lock call was given, if the call shows it. */
    struct module *lock_module;
    uint64_t lock_address;
};

/* The result is kept with the stack. */
struct classified_stack *classify_stack(struct code_points *points, const struct image *image,
                                        struct code_stack *stack, bool is_main_thread);

/* For a thread with no stack: a single marker frame. Free with g_free. */
struct classified_stack *classify_marker(struct profile *profile, const char *label);
