/* The settings that could matter to a program, judging by one recording of it. */
#pragma once

#include "query/summary.h"

/* A new array of settings, each a list of words as in variables.h. None is in force already.
 * The findings propose the first *advised of them. */
GPtrArray *trials_for(const struct summary *summary, guint *advised);
