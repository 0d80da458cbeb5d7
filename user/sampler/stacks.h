/*
 * From the ids in observations to frames in files. A sampler may walk all of a stack, part of it or
 * none. The rest is walked here, from a copy of the stack or from a sleeping thread's memory.
 */
#pragma once

#include "sampler/finish_walk.h"
#include "sampler/sample.h"

struct walked_stack {
    uint64_t id;
    uint32_t image; /* 0 for the kernel's */
    enum walk_outcome outcome;
    uint32_t depth;
    const __u64 *frames; /* innermost first */
};

/* The fields of the same names in an unfinished observation, and its thread. */
struct unfinished_walk {
    uint64_t stack;
    uint64_t walked;
    uint64_t time_ns;
    struct unwind_registers registers;
    struct thread_identity identity;
};

/* Hears of each address of code that a walk had to pass here. */
typedef void code_handler(void *data, struct image *image, uint64_t address);

struct stacks;

struct stacks *stacks_new(struct images *images, code_handler *passed, void *data);
void stacks_free(struct stacks *stacks);

void stacks_define(struct stacks *stacks, const struct walked_stack *stack);

/* Copies the stack. Returns its id, which is made from its contents if 0 is given. */
uint64_t stacks_define_python(struct stacks *stacks, uint64_t id, const struct image *image,
                              const struct python_stack *python);

/* Keeps a copy until stacks_finish_copies(), as its first frames and mappings may come later. */
void stacks_add_copy(struct stacks *stacks, const struct unfinished_walk *walk,
                     const struct stack_bytes *copy);
void stacks_finish_copies(struct stacks *stacks);

/* Forgets the walks that were finished, or last asked for, well before the last closed tick. */
void stacks_prune_walks(struct stacks *stacks, uint64_t closed_ns);

/* Whether an unfinished observation has been finished. Asking keeps the result alive. */
bool stacks_is_finished(struct stacks *stacks, const struct observation *observation);

/* Finishes a sleeping thread's walk from its memory. Call stacks_discard() if it woke meanwhile. */
void stacks_finish_sleeper(struct stacks *stacks, const struct unfinished_walk *walk,
                           int memory_fd);
void stacks_discard(struct stacks *stacks, const struct observation *observation);

/* NULL if the stack was lost. */
struct code_stack *stacks_user(struct stacks *stacks, const struct image *image,
                               const struct observation *observation);
struct code_stack *stacks_kernel(struct stacks *stacks, const struct observation *observation);

/*
 * If there are many stacks, frees those that were not used since the last sweep, and returns true.
 * The sampler must then define every stack anew. Leave time between calls for all open ticks to
 * close.
 */
bool stacks_sweep(struct stacks *stacks);

void stacks_forget_image(struct stacks *stacks, const struct image *image);
