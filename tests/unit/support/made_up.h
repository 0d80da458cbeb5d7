/*
 * Made-up profiles. A stack is written root first, as frames separated by semicolons:
 *
 *     "main a.c:9;solve a.c:20;{parallel}solve a.c:20;{system}memset;{kernel}page_fault"
 *
 * A frame is a name and perhaps FILE:LINE. One tag may lead it: {parallel} or {task} for a body
 * whose pragma is on that line, {system}, {mpi}, {kernel}, or {runtime}, which is hidden. A name in
 * square brackets is a marker. A frame with {static}, {dynamic}, {runtime-schedule} or {single} is
 * no part of the stack, but its construct. A wait for a lock is for the profile's first. Every
 * function's first line is 1.
 */
#pragma once

#include "profile/profile.h"

#define MADE_UP_HZ 1000
#define MS 1000000ULL

/* A complete recording, with one tick each millisecond and no process yet. */
struct profile *made_up_profile(unsigned wall_ms);

/*
 * Adds a process on libomp, with 64 CPUs and that many OpenMP threads, whose ids count from pid.
 * With 0 threads it has no runtime and one plain thread. Returns the index of its first thread.
 */
uint32_t made_up_process(struct profile *profile, int32_t pid, unsigned openmp_threads);

uint32_t made_up_frame(struct profile *profile, const char *text);
uint32_t made_up_stack(struct profile *profile, const char *text);

struct made_up_charge {
    uint32_t thread;
    const char *stack;
    unsigned ms;
    enum measure measure;
    enum state state;
    enum state cause_state;
    uint32_t team_size;
    uint8_t flags;
    uint32_t lock;
    const char *lock_site;
};

/* The context's region is the stack's innermost, or none for the state idle. */
uint32_t made_up_context(struct profile *profile, const struct made_up_charge *charge);

/* Adds to the totals: MADE_UP(profile, .thread = 1, .stack = "main", .ms = 5, .state = ...). */
void made_up_add(struct profile *profile, const struct made_up_charge *charge);
#define MADE_UP(profile, ...) made_up_add(profile, &(struct made_up_charge){__VA_ARGS__})

struct made_up_activity {
    enum state state;
    const char *stack;
    uint8_t flags; /* beyond CONTEXT_ON_CPU, which work and runtime get anyway */
};

/*
 * For ms ticks from start_ms, a team of size threads, from first_thread on, does as told. Charges
 * time, wall time and undirected blame as the collector does, to the totals and the timeline.
 * Returns the time at which the phase ends.
 */
unsigned made_up_phase(struct profile *profile, uint32_t first_thread, unsigned start_ms,
                       unsigned ms, const struct made_up_activity *team, unsigned size);
