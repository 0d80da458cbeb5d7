/* The settings that could matter to a program, judging by one recording of it. */
#pragma once

#include "query/summary.h"

/* A new array of settings, each a list of words as in variables.h. None is in force already. */
GPtrArray *trials_for(const struct summary *summary);
