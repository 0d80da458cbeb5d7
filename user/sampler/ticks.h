/* Sorts samples, which come late, out of order and in runs, into one snapshot for each tick. */
#pragma once

#include "sampler/stacks.h"

struct followed_thread {
    struct thread_identity identity;
    struct image *image;
    void *data; /* the sink's */
};

/* One thread at one tick. The pointers are valid during the call that is given it. */
struct sample {
    struct followed_thread *thread;
    const struct observation *observation;
    struct code_stack *stack;        /* NULL if it was lost, or the thread has not run yet */
    struct code_stack *kernel_stack; /* or NULL */
    bool is_new;                     /* no earlier tick had this observation */
    bool was_woken;                  /* its sleep is over, and it is waiting for a CPU */
    uint64_t events;                 /* how many of the extra event it stands for */
};

struct sample_sink {
    /* Ticks count from the start, and come in order. One with no thread alive is left out. */
    void (*snapshot)(void *data, uint64_t tick, const struct sample *samples, size_t count);
    /* Comes after the snapshot before it. */
    void (*event)(void *data, uint64_t tick, const struct sample *sample);
    void (*thread_ended)(void *data, struct followed_thread *thread);
    void *data;
};

struct ticks;

struct ticks *ticks_new(struct images *images, struct stacks *stacks, uint64_t period_ns,
                        const struct sample_sink *sink);
void ticks_free(struct ticks *ticks);

/* Earlier ticks are dropped. */
void ticks_start(struct ticks *ticks, uint64_t first_tick);

/* A RECORD_SAMPLE or RECORD_EVENT. Ticks that its thread already has are ignored. */
void ticks_add(struct ticks *ticks, const struct sample_record *record, size_t size);

/* Says that a thread is alive. One that is not mentioned for two closings in a row has ended. */
void ticks_keep_thread(struct ticks *ticks, const struct thread_identity *identity);

/*
 * Gives the sink every tick up to this one. Returns false after each few milliseconds' work, to be
 * called again once the buffers have been emptied.
 */
bool ticks_close(struct ticks *ticks, uint64_t last_tick);

/* Thread-ticks that came too late, or that no timer saw. */
uint64_t ticks_lost(const struct ticks *ticks);

/* Thread-ticks that were left out, as there were more than the sink could take in time. */
uint64_t ticks_skipped(const struct ticks *ticks);

/* Thread-ticks so far at which a thread was running, each of which takes a record to queue. */
uint64_t ticks_running(const struct ticks *ticks);

/* The share of running threads' ticks that were taken from a later interrupt. */
double ticks_late_share(const struct ticks *ticks);
