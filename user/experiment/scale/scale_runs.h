/* The profiles that `ompbpf scale` compares. Both add to notes for each run that they set aside. */
#pragma once

#include "experiment/runner.h"

struct scale_plan {
    const GArray *counts; /* unsigned, ascending */
    unsigned rounds;
    const char *folder;
};

/* Each returns a new array of struct measured_run. */
GPtrArray *scale_record(struct runner *runner, const struct scale_plan *plan, GPtrArray *notes,
                        GError **error);
GPtrArray *scale_read(char **paths, GPtrArray *notes, GError **error);

/* Creates it as the user, if it is not there. */
bool scale_make_folder(const char *folder, GError **error);
