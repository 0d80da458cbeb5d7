/* Source files, which the profile knows by a checksum alone. */
#pragma once

#include <glib.h>

/* Reads and closes fd. NULL if fd is negative, or the file is unreadable or over 16 MiB. */
GBytes *source_file_read(int fd);

/* Free with g_free. */
char *source_file_checksum(GBytes *text);
