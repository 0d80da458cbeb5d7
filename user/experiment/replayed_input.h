/*
 * Gives every run the same standard input. A file is read again from where it stood. What comes
 * from a pipe is kept, and is taken from it only as fast as a run reads. A terminal is left alone,
 * and the runs get an empty input.
 */
#pragma once

#include <glib.h>
#include <poll.h>
#include <stdbool.h>

struct replayed_input;

struct replayed_input *replayed_input_new(void);
void replayed_input_free(struct replayed_input *input);

/* Returns the descriptor that the next run is to read, which the caller closes; or -1. */
int replayed_input_begin(struct replayed_input *input, GError **error);

/* What to wait for before calling replayed_input_feed(). Its descriptor may be -1. */
struct pollfd replayed_input_awaited(const struct replayed_input *input);
bool replayed_input_feed(struct replayed_input *input, GError **error);

/* Call it after each run, and in the run's own process. */
void replayed_input_end(struct replayed_input *input);
