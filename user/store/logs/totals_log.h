/* A profile's totals in its file. */
#pragma once

#include "store/database.h"
#include "store/relations/relation.h"

extern const struct relation totals_relation;

/* Creates the relation. Borrows database. */
struct totals_log *totals_log_new(struct database *database, GError **error);
void totals_log_free(struct totals_log *log);

/* Writes what has been added since the last call. */
bool totals_log_update(struct totals_log *log, const struct profile *profile, GError **error);

/* After an update: empties the profile's totals, and from now on only adds to the file's. */
void totals_log_take_over(struct totals_log *log, struct profile *profile);

/* Adds a row that was read to the profile, and to sums. False if it is invalid or they overflow. */
bool totals_add_block(struct profile *profile, const void *row, uint64_t sums[MEASURE_COUNT]);
