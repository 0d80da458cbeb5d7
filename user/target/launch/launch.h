/* Running the user's command, as the user who typed it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#include "profile/ending.h"

/* The shell's exit statuses for a command that could not be run. */
enum launch_failure {
    LAUNCH_CANNOT_RUN = 126,
    LAUNCH_NOT_FOUND = 127,
};

/* Replaces this process with the command. Returns only on failure. */
enum launch_failure launch_in_place(char **command, char **environment, GError **error);

/* A child that is held just before its exec. Once released, it does not depend on ompbpf. */
struct launch;

/*
 * The command inherits the signal state, affinity and streams of this moment, and without sudo the
 * limits, so call this before changing any of them or starting a thread. Borrows command.
 */
struct launch *launch_hold(char **command, char **environment, bool output_to_stderr,
                           GError **error);
pid_t launch_pid(const struct launch *launch);

/* Returns once the command is running, or has failed to start and ended. */
bool launch_release(struct launch *launch, GError **error);

/* ENDING_UNKNOWN while the command runs. Does not block. */
struct ending launch_ending(struct launch *launch);

/*
 * Dies by the ending's signal, or returns its exit status. A container's first process cannot die
 * that way, and gets 128 plus the signal.
 */
int launch_end_alike(struct ending ending);

/* A child that is still held ends without running its command. */
void launch_free(struct launch *launch);
