/* What libompbpf-locks.so keeps in a target's table. None of it is to be trusted. */
#pragma once

#include "abi/lock_table.h"
#include "target/images.h"

/* The highest record number; 0 for no table, or one without records. */
uint32_t lock_records_count(struct shim_table *table);

/* All zeros if there is no such record. */
struct table_record lock_records_get(struct shim_table *table, uint32_t number);

/* The number of an address's newest record, or 0. */
uint32_t lock_records_find(struct shim_table *table, uint64_t address);

uint64_t lock_records_lost_calls(struct shim_table *table);

/* The first call takes a few milliseconds, to measure the counter's rate. */
int64_t lock_records_ns(uint64_t cycles);

/* On CLOCK_MONOTONIC. */
uint64_t lock_records_created_ns(const struct table_record *record);

/*
 * A new array of struct code_location, innermost first: as much of the stack that created a record
 * as the shim copied, or else its site alone.
 */
GArray *lock_records_creation_stack(const struct image *image, const struct table_record *record);
