/*
 * How the lock counts of a process that is over in a millisecond reach the recorder.
 *
 * A memfd dies with its process. So under `record --locks` the table is a System V segment, which
 * only its user can attach, and which lasts until it is removed. The recorder learns its id from
 * the kernel's record of the mapping. Nothing is sent, so no stranger has anywhere to send to, and
 * the process needs no descriptor, path or particular user.
 *
 * A segment that no one removes would stay for good. So a shim keeps one only if the recorder's
 * beacon still exists once it is made: a segment that the kernel removes when the recorder ends.
 */
#pragma once

#include "abi/lock_table.h"

/* The beacon's id, in decimal. */
#define HANDOVER_VARIABLE "OMPBPF_BEACON"
/* Tells a beacon from whatever has its id later, or in another IPC namespace. */
#define HANDOVER_BEACON_SIZE 3271
/* No two segments that exist together have ids with the same remainder. */
#define HANDOVER_MARKS 32768

/* A few spare bytes mark a table as this recorder's to remove. */
static inline __u64 handover_segment_size(int beacon)
{
    return sizeof(struct lock_table) + beacon % HANDOVER_MARKS;
}
