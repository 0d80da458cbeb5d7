/* What can go wrong with any number of processes or files gets one note for its kind. */
#pragma once

#include <sys/types.h>

#include "profile/profile.h"

enum loss {
    /* Of a process. */
    LOSS_NO_TABLE,
    LOSS_REFUSED_TABLE,
    LOSS_OVERWRITTEN_TABLE,
    LOSS_THREADS,
    LOSS_REGIONS,
    LOSS_LOCKS,
    LOSS_STOPPED,
    LOSS_32_BIT,
    LOSS_UNKNOWN_PYTHON,
    /* Of a file. */
    LOSS_GONE_FILE,
    LOSS_OVERWRITTEN_FILE,
    LOSS_HIDDEN_RUNTIME,
    LOSS_COUNT,
};

/* A process or file counts once, however often it is given. */
void loss_notes_add_process(struct profile *profile, enum loss loss, pid_t pid);
void loss_notes_add_file(struct profile *profile, enum loss loss, const char *path);

/* The note of a refused table gives the first reason. */
void loss_notes_add_refusal(struct profile *profile, pid_t pid, const char *reason);

/* The note of too many locks adds up the calls. */
void loss_notes_add_lock_calls(struct profile *profile, pid_t pid, uint64_t calls);

/* Brings the profile's notes up to date. */
void loss_notes_write(struct profile *profile);
