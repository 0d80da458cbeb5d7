/* The names that a JIT compiler writes to /tmp/perf-PID.map. The file is untrusted, and grows. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/rights.h"

struct perf_map;

/* A file that was last written before since_unix_s is that of an earlier process with the pid. */
struct perf_map *perf_map_new(pid_t pid, time_t since_unix_s);
void perf_map_free(struct perf_map *map);

/* The name of the code at an address, which lasts until the next call; or NULL. */
const char *perf_map_name(struct perf_map *map, const struct file_view *view, uint64_t address);
