/* The part of a stack walk that runs in user space. */
#pragma once

#include "target/images.h"

struct walk_request {
    struct image *image;
    uint64_t time_ns;
    struct unwind_registers registers; /* none are known in 32-bit code */
    const struct copy_record *copy;    /* the stack's bytes; if NULL they come from memory_fd */
    int memory_fd;

    /* Set by the walk. */
    bool loaded_page;
    bool met_unloadable_page;
};

/* Appends frames to stack and sets its outcome. Unless images is NULL, BPF gets the rows too. */
void finish_walk(struct images *images, struct walk_request *request, struct stack_record *stack);
