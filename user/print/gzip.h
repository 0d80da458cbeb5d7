#pragma once

#include <glib.h>

/* The bytes of a gzip file that holds data. */
GByteArray *gzip_bytes(const void *data, size_t size);
