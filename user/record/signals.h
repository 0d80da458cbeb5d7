/*
 * The recorder stands between a command and its caller, and neither should notice. A thread takes
 * all of its signals, so none ends it or interrupts a commit, and none waits for one.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

struct signals;

/*
 * Blocks all signals for good. command is our child, or 0. Call it before starting any thread or
 * loading BPF, and close it before waiting for a command that is still held.
 */
struct signals *signals_open(pid_t command, GError **error);
void signals_close(struct signals *signals);

/* Readable after each signal, such as SIGCHLD, until signals_take(). */
int signals_fd(const struct signals *signals);

/* Whether any signal so far has asked to end the recording. */
bool signals_take(struct signals *signals);

/* While it is set, a further signal of that kind ends this process within a second. */
void signals_set_fatal(struct signals *signals, bool fatal);
