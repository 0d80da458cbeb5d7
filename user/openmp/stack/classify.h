/* Reads a stack's OpenMP structure from its frames. */
#pragma once

#include "openmp/stack/code_points.h"
#include "openmp/stack/shape.h"

struct classified_stack {
    struct shape shape;
    /* What others have looked up for it: a large team has too many samples to do so for each. */
    struct {
        uint32_t stack; /* the stitched one that it was for */
        struct sampled_point *point;
    } charged;
    struct {
        bool is_known;
        struct access_site *site;
    } leaf;
    struct {
        uint32_t sought; /* the serial of the lock that its code was searched for */
        uint32_t site;
    } taken;
    bool hides_kernel; /* the leaf's frames are hidden, and so are the kernel's under them */
    /* The static object that a waiting lock call was given or a loop spins on, if the code shows
     * it. */
    struct module *lock_module;
    uint64_t lock_address;
    const struct spin_loop *spin_loop; /* or NULL */
    uint32_t spin_frame;               /* whose loop that is, counted from the leaf */
};

/* The result is kept with the stack. */
struct classified_stack *classify_stack(struct code_points *points, const struct image *image,
                                        struct code_stack *stack, bool is_main_thread);

/* NULL if the stack is, or has not been classified. */
static inline struct classified_stack *classified_stack_of(const struct code_stack *stack)
{
    return stack ? stack->data : NULL;
}

/* For a thread with no stack: a single marker frame. Free with g_free. */
struct classified_stack *classify_marker(struct profile *profile, const char *label);
