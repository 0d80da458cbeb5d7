/* What `flamegraph` and `export` share: their options, and the way from a profile to a file. */
#pragma once

#include <argp.h>

#include "export/export.h"

struct view_options {
    const char *const *inputs;
    const char *output;
    enum metric metric;
    enum call_direction direction;
    bool runtime_frames;
    bool embeds_source;
    const char *source_folder;
    struct filter filter;
};

/* An argp child, whose input is a zeroed struct view_options. It takes the FILE argument too. */
extern const struct argp view_argp;

/*
 * Returns the exit status. Without -o the result goes to standard output, unless that is a terminal
 * and there is a default_path.
 */
int write_view(const struct view_options *options, exporter *write, const char *default_path);
