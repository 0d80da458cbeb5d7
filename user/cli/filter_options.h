/* The options that narrow a profile, shared by the commands that read one. */
#pragma once

#include <argp.h>

#include "query/selection.h"

/*
 * An argp child for --pid, --rank, --thread, --region and --time. Its input is a zeroed
 * struct filter: set state->child_inputs[] to it at ARGP_KEY_INIT.
 */
extern const struct argp filter_argp;

#define FILTER_ARGP_CHILD                \
    {                                    \
        &filter_argp, 0, "Filters:", 10, \
    }
