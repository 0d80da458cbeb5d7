/* How a process ended, and why a recording did. The enums' numbers are part of the file format. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/wait.h>

enum ending_kind {
    ENDING_UNKNOWN, /* it was still running, or its end was not seen */
    ENDING_EXIT,
    ENDING_SIGNAL,
    ENDING_KIND_COUNT,
};

struct ending {
    uint8_t kind;
    uint8_t code; /* the exit status, or the signal's number */
};

/* In the order of how much of the run may be missing. */
enum stop_cause {
    STOP_UNKNOWN,
    STOP_TARGET_ENDED,
    STOP_DURATION, /* the time that -d gave was up */
    STOP_SIGNAL,
    STOP_CAUSE_COUNT,
};

static inline struct ending ending_of_wait_status(int status)
{
    return WIFEXITED(status) ? (struct ending){ENDING_EXIT, WEXITSTATUS(status)}
                             : (struct ending){ENDING_SIGNAL, WTERMSIG(status)};
}

static inline bool ending_is_failure(struct ending ending)
{
    return ending.kind != ENDING_UNKNOWN && ending.code != 0;
}
