/*
 * SQLite does not notice a damaged value, so each relation has a checksum: the sum of its rows'
 * hashes, which a commit can update row by row. A row's hash folds in the names of all columns,
 * then their values.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <zlib.h>

static inline uint64_t checksum_integer(uint64_t hash, int64_t value)
{
    hash = (hash + (uint64_t)value + 1) * 0x9e3779b97f4a7c15ULL;
    return hash ^ hash >> 32;
}

static inline uint64_t checksum_bytes(uint64_t hash, const void *bytes, size_t size)
{
    return checksum_integer(hash, (int64_t)(size << 32 | crc32_z(0, bytes, size)));
}

static inline uint64_t checksum_name(uint64_t hash, const char *name)
{
    return checksum_bytes(hash, name, strlen(name));
}
