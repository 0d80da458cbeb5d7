/* The loops of `ompbpf top`: choosing a process, and watching it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "sampler/prerequisites.h"

struct top_options {
    pid_t pid; /* 0 to list the processes */
    bool batch;
    uint32_t refreshes; /* 0 for no limit */
    double interval_s;
    double window_s;
    uint32_t frequency_hz;
    struct sampler_choice sampler;
    bool runtime_frames;
};

bool top_run(const struct top_options *options, GError **error);
