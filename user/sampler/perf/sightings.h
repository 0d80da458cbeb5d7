/* From a copy of a stack to an observation. */
#pragma once

#include "sampler/perf/records.h"
#include "sampler/stacks.h"

/* A thread, as one copy of its stack shows it. Those that are kept are shared, as GRcBox. */
struct sighting {
    struct observation observation;
    /* OpenMP's or MPI's, if the thread is in it or in a call of its. */
    const struct module *runtime;
    uint64_t callers; /* a hash of the return addresses */
    uint64_t faults;
    bool may_be_running; /* it was silent, but its stack ends in no system call */
    bool is_in_python;   /* of a version that can be read */
};

/* What a thread's whole stacks have shown. */
struct thread_stack {
    GArray *recent; /* the frames of the latest */
    uint64_t top;   /* the highest address of an outermost frame, or 0 */
};

struct stack_reader;

struct stack_reader *stack_reader_new(struct stacks *stacks);
void stack_reader_free(struct stack_reader *reader);

/* Release it with g_rc_box_release(). NULL for a silent thread whose stack tells nothing. */
struct sighting *sighting_new(struct stack_reader *reader, const struct image *image,
                              const struct task_record *record, struct thread_stack *known);

/* The ids of two kernel stacks of one frame. */
enum kernel_place {
    IN_PAGE_FAULT = 1,
    ELSEWHERE_IN_KERNEL,
};

/* Call it before observations are handed on. It completes those that it can. */
void stack_reader_settle(struct stack_reader *reader);

/* The time of the latest stack that went beyond its copy. */
uint64_t stack_reader_last_deep_ns(const struct stack_reader *reader);
