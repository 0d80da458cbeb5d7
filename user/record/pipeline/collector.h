/* The live pipeline: from the kernel's samples, through attribution, into a profile. */
#pragma once

#include <sys/types.h>

#include "sampler/prerequisites.h"

#define DEFAULT_FREQUENCY_HZ 499

struct collector_options {
    uint32_t frequency_hz;
    const char *event;             /* an extra perf event to sample, or NULL */
    bool ignore_tables;            /* use stacks even where a target runs with a shim */
    struct sampler_choice sampler; /* as check_machine() has left it */
};

struct collector;

/* Opens the sampler. Borrows profile, and fills it from collector_start() on. */
struct collector *collector_open(const struct collector_options *options, struct profile *profile,
                                 GError **error);

/* Follows a running process, and every thread and process that it starts from now on. */
bool collector_attach(struct collector *collector, pid_t pid, GError **error);

/* Adds what an attached process has started already, unless ompbpf itself is among that. */
void collector_attach_descendants(struct collector *collector, pid_t pid);

/* As collector_attach(), from its next exec on: for a child that is held before it runs its
 * command. */
bool collector_attach_at_exec(struct collector *collector, pid_t pid, GError **error);

/* Starts the timers. Call it once, after attaching. */
bool collector_start(struct collector *collector, GError **error);

/*
 * Sleeps until wake_fd (or -1) is readable, a signal arrives, the last target exits or timeout_ms
 * have passed. Then the profile has every tick that is over, and recording.wall_ns covers them.
 */
bool collector_run(struct collector *collector, int wake_fd, int timeout_ms, GError **error);

/* False once every followed process has exited. */
/* Look-ups in large files can make a run outlast its timeout. It then calls this between ticks. */
typedef void overdue_handler(void *data);
void collector_on_overdue(struct collector *collector, overdue_handler *handle, void *data);

bool collector_has_targets(const struct collector *collector);

/* Stops sampling, takes in the last ticks, and marks the recording complete. */
void collector_finish(struct collector *collector);

void collector_free(struct collector *collector);
