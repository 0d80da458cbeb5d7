/* Passes on to the command the signals that reached the recorder but not the command itself. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/signalfd.h>
#include <sys/types.h>

struct signal_relay;

/* Those that stop a process, and that it can catch. */
static inline bool is_stop_signal(int number)
{
    return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

/*
 * Forks a witness, which inherits the open descriptors and ends with the calling thread. That
 * thread must have all signals blocked. Sets errno and returns NULL on failure.
 */
struct signal_relay *signal_relay_new(pid_t command);
void signal_relay_free(struct signal_relay *relay);

/* Notes a signal that the recorder has received. */
void signal_relay_hold(struct signal_relay *relay, const struct signalfd_siginfo *signal);

/* A new signal that has stopped the group, or 0. One from the user cannot reach a root recorder. */
int signal_relay_take_stop(struct signal_relay *relay);

/* Call signal_relay_run() when the descriptor is readable, or after the timeout unless it is -1. */
int signal_relay_fd(const struct signal_relay *relay);
int signal_relay_timeout_ms(const struct signal_relay *relay);

/* Calls receive, which must hand all pending signals to signal_relay_hold(), and sends those due.
 */
void signal_relay_run(struct signal_relay *relay, void (*receive)(void *), void *data);
