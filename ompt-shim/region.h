/* Parallel regions: who opened one, who joined it, and how often each was entered. */
#pragma once

#include "ompt-shim/slot.h"

#define REGION_NO_ROW TABLE_REGION_COUNT

/* Adds one to the calls of a site and body. Returns their row, or REGION_NO_ROW. */
__u32 region_count(struct table_header *table, __u64 site, __u64 body);

/* Counts a region and makes it the thread's innermost. Returns its id. site may be 0. */
__u64 region_open(struct table_header *table, struct slot *slot, __u64 site, __u32 team_size);
/*
 * The same in half the instructions, for the usual case: a primary thread that is in no region,
 * at a site that has been opened before. In any other case it may do nothing and return 0.
 */
__u64 region_reopen(struct table_header *table, struct slot *slot, __u64 site, __u32 team_size);
void region_close(struct table_header *table, struct slot *slot);

/* A thread starts its share of a region. id is 0 if the opener had no slot. */
void region_join(struct table_header *table, struct slot *slot, __u64 id, __u32 thread_num,
                 __u32 team_size);
