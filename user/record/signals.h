/* The recorder takes its signals from a descriptor, so none interrupts a commit or a BPF call. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* Call it before starting any thread. Returns the descriptor, or -1. */
int signals_open(GError **error);

/*
 * Takes the pending signals, and says if any asks to stop. Those are passed on to child (or 0),
 * unless the terminal has sent them to it as well.
 */
bool signals_take(int fd, pid_t child);

/* Lets the signals that ask to stop end this process again, or takes them back. */
void signals_set_fatal(bool fatal);
