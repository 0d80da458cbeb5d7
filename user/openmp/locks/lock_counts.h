/* From a record of the lock wrappers to the exact part of a lock's row. */
#pragma once

#include "profile/locks.h"
#include "sampler/lock_records.h"

/* False if the number is no kind, as a table's may not be. */
bool lock_kind_of_table(uint32_t table_kind, enum lock_kind *kind);

/* Counts what has happened since `before`, which is all zeros for a lock that is newer. */
void lock_counts_fill(struct lock *lock, const struct table_record *record,
                      const struct table_record *before);

bool lock_counts_differ(const struct table_record *record, const struct table_record *before);
