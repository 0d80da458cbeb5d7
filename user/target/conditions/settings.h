/* The environment variables that steer OpenMP, malloc and the thread pools of BLAS and the like. */
#pragma once

#include <sys/types.h>

/*
 * Those of an environment, as sorted NAME='VALUE' words in the shell's quoting. It is printable and
 * bounded in size, and leaves out what ompbpf has set. Free with g_free.
 */
char *settings_in(char **environment);

/* Those that a thread's program was started with. NULL if it is gone, or still in exec. */
char *settings_of(pid_t tid);
