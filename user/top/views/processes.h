/* The machine's OpenMP processes: those that have a runtime's library mapped. */
#pragma once

#include "top/views/listing.h"

/* Remembers each process's CPU time from one scan to the next. */
struct process_scan;

/* Takes a fraction of a second, to measure the use of the CPUs. */
struct process_scan *process_scan_new(void);
void process_scan_free(struct process_scan *scan);
typedef struct process_scan ProcessScan;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProcessScan, process_scan_free)

void process_scan_update(struct process_scan *scan);

/* A row's key is its pid. */
struct listing *process_scan_listing(const struct process_scan *scan);
