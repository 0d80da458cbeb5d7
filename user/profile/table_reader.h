/* Reads one table of an untrusted file, as it was when the reader was made. */
#pragma once

#include "profile/stored_table.h"

struct database;
struct table_reader;

/* Makes sure that the schema has plain tables alone, and that `contents` lists each. */
bool table_reader_check_schema(struct database *database, GError **error);

/* Keeps a reference to database. A table that the file lacks has no rows. */
struct table_reader *table_reader_new(struct database *database, const struct stored_table *table,
                                      GError **error);
void table_reader_free(struct table_reader *reader);
typedef struct table_reader TableReader;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TableReader, table_reader_free)

/* As the file states it. */
uint32_t table_reader_row_count(const struct table_reader *reader);

/* The row is borrowed. Its values fit their columns, but its ids have not been checked. */
typedef bool row_visitor(uint32_t id, const void *row, void *data, GError **error);

/* Visits every row in order, then checks the table's checksum. */
bool table_reader_scan(struct table_reader *reader, row_visitor *visit, void *data, GError **error);

/* Reads one row of a table with no text. Release it with stored_release_row(). */
bool table_reader_get(struct table_reader *reader, uint32_t id, void *row, GError **error);

/* Reports that a row is invalid, and returns false. */
bool table_reader_refuse(const struct table_reader *reader, uint32_t id, GError **error);
