/* Threads beside the main one. They start with all signals blocked. */
#pragma once

#include <pthread.h>

/* Returns 0 or an error number, as pthread_create() does. */
int side_thread_start(pthread_t *thread, void *(*run)(void *), void *data);
