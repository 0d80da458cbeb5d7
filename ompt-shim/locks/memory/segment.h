/* The table as a segment that outlasts the process. abi/handover.h has the design. */
#pragma once

#include <stdbool.h>

void segment_find_recorder(char **environment);

/*
 * Maps a new struct lock_table, gives it to prepare, and announces it. False if no recorder would
 * take it, or there is no room.
 */
bool segment_create(void (*prepare)(void *table));
