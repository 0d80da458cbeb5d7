/* What reading and writing a profile both need from the file system. */
#pragma once

#include <stdbool.h>

#define STANDARD_STREAM_PATH "-"
#define OLD_SUFFIX ".old"
#define JOURNAL_SUFFIX "-journal"

/* Copies from the current position of one descriptor to its end. Sets errno if it fails. */
bool copy_to_end(int from, int to);
