/* What `scale` and `tune` have in common. */
#pragma once

#include <argp.h>

#include "experiment/runner.h"

struct experiment_options {
    struct runner_options runner; /* its output_to_stderr is --json */
    unsigned rounds;
};

/* --json, --rounds and --budget. Its input is a zeroed struct experiment_options. */
extern const struct argp experiment_argp;

/* A command's last step: its exit status, unless it dies by the signal that stopped the runner. */
int experiment_status(bool succeeded, int stop_signal, GError **error);
