/* Keeps one table of a file equal to that of a growing profile. The caller opens the transaction.
 */
#pragma once

#include "profile/stored_table.h"

struct database;

/* Creates the table that lists the others, with their row counts and checksums. */
bool table_writer_create_contents(struct database *database, GError **error);

/* Creates the table. Borrows database. */
struct table_writer *table_writer_new(struct database *database, const struct stored_table *table,
                                      GError **error);
void table_writer_free(struct table_writer *writer);

/* Writes the rows that have changed since the last call. */
bool table_writer_update(struct table_writer *writer, struct profile *profile, GError **error);

/* For a table's write_log function. */
bool table_writer_is_empty(const struct table_writer *writer);
bool table_writer_append(struct table_writer *writer, const void *row, GError **error);
bool table_writer_clear(struct table_writer *writer, GError **error);
