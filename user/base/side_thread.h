/* Threads beside the collector's main one, which alone takes signals. */
#pragma once

#include <pthread.h>

/* Returns 0 or an error number, as pthread_create() does. */
int side_thread_start(pthread_t *thread, void *(*run)(void *), void *data);
