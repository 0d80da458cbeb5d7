/*
 * Finds the samples of a tick that are fighting over a cache line.
 *
 * Only one of a loop's instructions is sampled at a time, so two threads that share a line are
 * rarely both caught on it. Once they have been, with one of them writing, the line is suspect.
 * From then on a sample counts if a thread that is running now was seen on the line lately.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* One thread that is running at a tick. */
struct memory_use {
    uint32_t process;
    uint32_t thread;
    uint64_t address;
    uint8_t size; /* 0 if it was not seen to access memory */
    bool writes;

    /* The results. */
    bool contended;
    bool overlaps;     /* with the very bytes of the other thread */
    bool simultaneous; /* the other thread is on the line at this tick */
};

/* Its size is fixed: lines that are not suspect make way for newer ones. */
struct contention;

struct contention *contention_new(void);
void contention_free(struct contention *contention);

/* Ticks come in order. */
void contention_judge(struct contention *contention, uint64_t tick, struct memory_use *uses,
                      size_t count);
