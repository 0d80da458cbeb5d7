/* What a process's variables say about its threads. Each takes what process_settings() gives. */
#pragma once

#include "profile/profile.h"

/* NULL if the variable is not set, or the settings are not known. */
const char *setting_value(GTree *settings, const char *name);

/* The first number of OMP_NUM_THREADS, or 0. */
unsigned setting_thread_count(GTree *settings);

/* Each returns a new array of the names that are set to this effect. The names are static. */
GPtrArray *settings_that_put_to_sleep(GTree *settings, const char *runtime);
GPtrArray *settings_that_bind_together(GTree *settings, const char *runtime);
