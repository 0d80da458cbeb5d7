/* What the exports call programs, processes and threads. Free the results with g_free. */
#pragma once

#include "query/selection.h"

/* The base name of the program that stands for the run. */
char *program_title(const struct selection *selection);

/* "PROGRAM PID", with the rank where there is one, and the host unless it is the first. */
char *process_title(const struct profile *profile, uint32_t index);

/* "NAME TID #THREAD_NUM", with the rank and host likewise. */
char *thread_title(const struct profile *profile, uint32_t index);
