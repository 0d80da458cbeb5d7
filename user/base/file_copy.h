#pragma once

#include <sys/types.h>

/* A copy of an open file, in memory, that no one else can change. -1 if it is too large. */
int file_copy_to_memory(int fd, off_t max_size);
