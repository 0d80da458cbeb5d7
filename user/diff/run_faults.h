#pragma once

#include "query/selection.h"

/*
 * Why a profile's length is not that of a whole, successful run, as words that follow the file's
 * name: "failed: its command exited with status 1". NULL if it is. Free with g_free.
 */
char *run_fault(const struct selection *selection);

/* Whether nothing is wrong with the run but that -d ended its recording. */
bool run_is_only_timed(const char *fault);
