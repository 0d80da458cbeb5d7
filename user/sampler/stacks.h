/* From BPF's stack ids to frames in files, finishing the walks that BPF could not. */
#pragma once

#include "target/images.h"

struct code_location {
    struct module *module; /* NULL for the kernel, and for code that no file describes */
    uint64_t address;      /* link-time; the kernel's as it is; else 0 */
    bool interrupted;      /* the next instruction to run, and not a return address */
};

/* Lives until stacks_sweep() or its image's end. Equal stacks are mostly the same object. */
struct code_stack {
    void *data; /* the caller's, freed with g_free */
    struct code_stack *other_version;
    uint64_t resolved_for_ns;
    uint64_t hash; /* of the frames: a key that outlives the object */
    enum walk_outcome outcome;
    uint32_t depth;
    struct code_location frames[]; /* innermost first */
};

struct stacks;

struct stacks *stacks_new(struct images *images);
void stacks_free(struct stacks *stacks);

void stacks_define(struct stacks *stacks, const struct stack_record *record);

/* Keeps a copy until stacks_finish_copies(), as its first frames may be in another CPU's buffer. */
void stacks_add_copy(struct stacks *stacks, const struct copy_record *record, size_t size);

/* Returns whether BPF should report the next page without rows at once. */
bool stacks_finish_copies(struct stacks *stacks);

/* Whether an unfinished observation has been finished. Asking keeps the result alive. */
bool stacks_is_finished(struct stacks *stacks, const struct observation *observation);

/* Finishes a sleeping thread's walk from its memory. Call stacks_discard() if it woke meanwhile. */
void stacks_finish_sleeper(struct stacks *stacks, const struct thread_entry *entry, int memory_fd);
void stacks_discard(struct stacks *stacks, const struct observation *observation);

/* NULL if the stack was lost. */
struct code_stack *stacks_user(struct stacks *stacks, const struct image *image,
                               const struct observation *observation);
struct code_stack *stacks_kernel(struct stacks *stacks, const struct observation *observation);

/* One address of an image, at a given time. */
struct code_location stacks_locate(const struct image *image, uint64_t address, bool interrupted,
                                   uint64_t time_ns);

/*
 * If there are many stacks, frees those that were not used since the last sweep, and returns true.
 * BPF must then send every stack anew. Leave time between calls for all open ticks to close.
 */
bool stacks_sweep(struct stacks *stacks);

void stacks_forget_image(struct stacks *stacks, const struct image *image);
