/* Opens a profile's file for reading, and never changes it. */
#pragma once

#include "store/database.h"

/*
 * Refuses what is not a whole profile of a known version. Standard input, and a file whose writer
 * was killed in the middle of a commit, are read from a temporary copy.
 */
struct database *input_file_open(const char *path, GError **error);
