/*
 * argp children for the options that several commands have. A command that lists one sets its
 * entry of state->child_inputs[] at ARGP_KEY_INIT.
 */
#pragma once

#include <argp.h>

#include "query/selection.h"

struct listing_options {
    bool json;
    bool all_rows;
    struct filter filter;
};

/* --json, --all and the filters. Its input is a zeroed struct listing_options. */
extern const struct argp listing_argp;

/* --runtime-frames. Its input is a bool. */
extern const struct argp runtime_frames_argp;

/* --sampler. Its input is a struct sampler_choice. */
extern const struct argp sampler_argp;
