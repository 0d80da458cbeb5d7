#pragma once

#include "query/selection.h"

/*
 * Why a profile's length is not that of a whole, successful run, as words that follow the file's
 * name: "failed: its command exited with status 1". NULL if it is. Free with g_free.
 */
char *run_fault(const struct selection *selection);
