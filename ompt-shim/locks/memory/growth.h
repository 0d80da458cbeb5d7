/*
 * Keeps only the used parts of the lock table mapped. All 99 MiB would count against the program's
 * `ulimit -v`, and make its mlockall() fail. These functions keep errno.
 */
#pragma once

#include "abi/lock_table.h"
#include "ompt-shim/publish.h"

/* So many records are always mapped. The rest come in blocks, each twice as long as the last. */
#define FIRST_RECORDS 256
#define RECORD_BLOCKS 32

extern __attribute__((visibility("hidden"))) void *record_blocks[RECORD_BLOCKS];

/* Takes a whole new table, unmaps most of it, and publishes it. */
void growth_start(void *memory);

/* The highest bit of a record's number names its block, and is that block's first number. */
static inline __u32 block_of_record(__u32 number)
{
    return 31 - __builtin_clz(number);
}

/* For a number that has been given to growth_map_record(). */
static inline struct table_record *record_at(struct lock_table *table, __u32 number)
{
    if (LIKELY(number < FIRST_RECORDS))
        return &table->records[number];

    __u32 block = block_of_record(number);
    return (struct table_record *)LOAD(record_blocks[block]) + (number - (1U << block));
}

/* These return NULL if the process has run out of address space. */
struct table_record *growth_map_record(struct lock_table *table, __u32 number);
__u32 *growth_far_buckets(struct lock_table *table);

/* A copy is never read back, so it is mapped only while it is written. */
struct table_copy *growth_map_copy(struct lock_table *table, __u32 number);
void growth_unmap_copy(struct table_copy *copy);

/* Whether a mapping of the table starts here. */
bool growth_has_mapped(struct lock_table *table, const void *start);
