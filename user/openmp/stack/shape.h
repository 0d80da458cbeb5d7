/* What one stack says, by itself, about a thread's place in OpenMP. */
#pragma once

#include "abi/table.h"
#include "binary/spin/spin_loops.h"
#include "profile/profile.h"

/* In frames[]: a region's frame, where the stack does not say which region. */
#define UNNAMED_REGION 0

#define SHAPE_CACHE_SIZE 2

enum worker_phase {
    NOT_A_WORKER,
    WORKER_IN_REGION, /* in a body or a task */
    WORKER_JOINING,
    WORKER_DOCKED,  /* waiting to be given a region */
    WORKER_BETWEEN, /* joining or docked: they look the same in LLVM's runtime */
    WORKER_HELPER,  /* a hidden helper */
};

enum leaf_code {
    LEAF_PROGRAM,
    LEAF_SYSTEM, /* libc and the like, called by the program */
    LEAF_RUNTIME,
    LEAF_MPI, /* in a call of the program's, as far as the stack shows */
};

/* Interned stacks, by what they were hung under. */
struct stack_cache {
    struct {
        uint64_t key;
        uint32_t stack;
    } entries[SHAPE_CACHE_SIZE];
};

/* A context and its id. */
struct context_cache {
    struct context context;
    uint32_t id;
};

/* The constructs that a place in the code can be part of, as frames. Only a barrier has several. */
struct construct_choice {
    bool is_barrier;
    bool is_taskloop;
    uint32_t likeliest; /* the only one, or the last that a team was seen in there; or 0 */
    size_t count;
    uint32_t frames[];
};

struct opened_region {
    uint64_t site;             /* equal for the same fork call */
    uint32_t region;           /* or UNNAMED_REGION */
    uint32_t fallback;         /* a name made from the fork call, for when nothing else gives one */
    uint32_t path_length;      /* the frames that lead to the fork */
    uint32_t team_size;        /* 0 unless the code fixes it */
    uint32_t python_caller;    /* the innermost Python frame that leads to it, or 0 */
    uint64_t generated_caller; /* an address of generated code between the two, or 0 */
    struct stack_cache paths;
};

struct shape {
    const uint32_t *frames; /* root first; a worker's begin at the runtime */
    uint32_t frame_count;
    bool is_complete;
    /* It may be inside a region that it opened, without showing the fork. */
    bool hides_fork;

    enum worker_phase worker;
    uint32_t joined_region;  /* a worker's, or UNNAMED_REGION */
    uint32_t jumping_region; /* without that: one whose body jumps to the worker's code, or 0 */
    struct opened_region *opened; /* outermost first */
    uint32_t opened_count;
    bool is_forking; /* the innermost of them has no team yet */
    bool shows_body; /* the innermost region's body has a frame of its own on the stack */
    struct construct_choice *constructs;      /* in the innermost region, or NULL */
    struct construct_choice *last_constructs; /* those that end at its join, if its body shows */

    enum leaf_code leaf;
    /* The wait that the leaf is in if it is waiting at all; else STATE_WORK. */
    enum state wait;
    bool is_waiting;         /* whatever its system call says */
    bool wait_is_a_guess;    /* the call into the runtime could not be read */
    bool wait_is_unreported; /* OMPT has no event for it */
    enum table_lock_kind lock_kind;
    const char *libc_call; /* that the leaf is in, if a lock in there would be the library's own */
    bool awaits_gil;       /* if it waits at all */
    bool is_interpreting;  /* the leaf is Python's own code */
    enum spin_kind spin;
    bool section_is_known;
    uint32_t section; /* a stack that ends where its critical section was entered, or 0 */
    const struct module *runtime;  /* that started it, or else that it has forked in; or NULL */
    const struct module *spins_in; /* the file with that loop */
    const struct module *pool;     /* the file that runs the thread, if it may be of another pool */

    struct stack_cache stacks;
    struct context_cache time;  /* what was last charged to a thread with this shape */
    struct context_cache blame; /* likewise */
};
