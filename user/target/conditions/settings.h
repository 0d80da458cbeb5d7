/* The environment variables that steer OpenMP, malloc and the thread pools of BLAS and the like. */
#pragma once

/*
 * Those of an environment, as sorted NAME='VALUE' words in the shell's quoting. It is printable and
 * bounded in size, and leaves out what ompbpf has set. Free with g_free.
 */
char *settings_in(char **environment);
