/* All that code above the sampler sees of it, whichever way the samples were taken. */
#pragma once

#include "abi/observation.h"
#include "target/images.h"
#include "target/python/python_names.h"

/* These stand for addresses where a sampler cannot see into the kernel. */
#define KERNEL_UNKNOWN_PLACE 0
#define KERNEL_PAGE_FAULT 1

/* Lives until it falls out of use or its image ends. Equal stacks are mostly the same object. */
struct code_stack {
    void *data; /* the caller's, freed with g_free */
    struct code_stack *other_version;
    uint64_t resolved_for_ns;
    uint64_t hash;                     /* of the frames: a key that outlives the object */
    const struct python_stack *python; /* or NULL */
    enum walk_outcome outcome;
    uint32_t depth;
    struct code_location frames[]; /* innermost first */
};

struct followed_thread {
    struct thread_identity identity;
    struct image *image;
    void *data; /* the sink's */
    /* The sink sets this to say that it has taken all of a sample's `still_ticks` at once. */
    bool is_settled;
};

/* One thread at one tick. The pointers are valid during the call that is given it. */
struct sample {
    struct followed_thread *thread;
    const struct observation *observation;
    struct code_stack *stack;        /* NULL if it was lost, or the thread has not run yet */
    struct code_stack *kernel_stack; /* or NULL */
    bool is_new;                     /* no earlier tick had this observation */
    bool was_woken;                  /* its sleep is over, and it is waiting for a CPU */
    /* It sleeps on for this many more ticks, up to one that is the same for all. The pointers last
     * as long. */
    uint32_t still_ticks;
    uint64_t events; /* how many of the extra event it stands for */
};

struct sample_sink {
    /* Ticks count from the start, and come in order. One with no thread alive is left out. */
    void (*snapshot)(void *data, uint64_t tick, const struct sample *samples, size_t count);
    /* Comes after the snapshot before it. */
    void (*event)(void *data, uint64_t tick, const struct sample *sample);
    void (*thread_ended)(void *data, struct followed_thread *thread);
    void *data;
};

/* Whether a stack was taken, even if it has been lost since. */
static inline bool sample_was_unwound(const struct sample *sample)
{
    return sample->observation->stack;
}

static inline bool sample_has_run(const struct sample *sample)
{
    return sample_was_unwound(sample) || sample->observation->registers.known;
}

/* Whether the observation's CPU is one that the thread was on, or was leaving. */
static inline bool sample_has_cpu(const struct sample *sample)
{
    return sample->observation->allowed_cpus && !(sample->observation->flags & OBSERVED_FROM_AFAR);
}

/* Those of the instruction that was interrupted, or NULL if they are not known. */
static inline const struct unwind_registers *sample_leaf_registers(const struct sample *sample)
{
    const struct observation *observation = sample->observation;

    return observation->flags & (OBSERVED_IN_KERNEL | OBSERVED_UNFINISHED)
               ? NULL
               : &observation->registers;
}
