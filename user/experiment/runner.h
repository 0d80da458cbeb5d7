/*
 * Runs the user's command again and again, each time with some variables changed, within a budget
 * of time. A signal that would end ompbpf ends only the current run, so that the results so far can
 * be reported.
 */
#pragma once

#include "profile/profile.h"

struct runner_options {
    char **command;
    double budget_seconds; /* 0 for no limit */
    bool output_to_stderr;
};

struct run_order {
    char **settings;     /* as in variables.h, or NULL */
    const char *profile; /* where to record it, or NULL */
    double expected_ns;  /* 0 if unknown */
    double most_ns;      /* it is ended after this, as too slow to matter; 0 for never */
};

enum run_outcome {
    RUN_SUCCEEDED,
    RUN_FAILED,
    RUN_TOO_SLOW,
    RUN_ABANDONED, /* the runner has stopped, and every later run is abandoned too */
};

struct run_result {
    enum run_outcome outcome;
    double wall_ns;
    char failure[80]; /* such as "exited with status 1" */
};

struct runner;

/* Fails if this user cannot record. Borrows the command. */
struct runner *runner_new(const struct runner_options *options, GError **error);

/* Returns the signal that stopped it, which the caller should then die by; or 0. */
int runner_close(struct runner *runner);

/* Says how many runs are still to come, and how long they take if ns_each is not 0. */
void runner_announce(struct runner *runner, unsigned runs, double ns_each);

/* Reports the run on standard error. */
struct run_result runner_run(struct runner *runner, const struct run_order *order);

/* Why runs were abandoned, as a sentence; or NULL. */
const char *runner_stop_reason(const struct runner *runner);

/* INFINITY without a budget. */
double runner_time_left_ns(const struct runner *runner);

/* Reads a profile that a run has left, with the rights of the user. */
struct profile *read_recorded_run(const char *path, GError **error);

/* Puts 0 to count - 1 into order, at random. */
void shuffle(unsigned *order, unsigned count);
