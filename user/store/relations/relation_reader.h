/* Reads one relation of an untrusted file, as it was when the reader was made. */
#pragma once

#include "store/relations/relation.h"

struct database;
struct relation_reader;

/* Makes sure that the schema has plain relations alone, and that `contents` lists each. */
bool relation_reader_check_schema(struct database *database, GError **error);

/* Keeps a reference to database. A relation that the file lacks has no rows. */
struct relation_reader *relation_reader_new(struct database *database,
                                            const struct relation *relation, GError **error);
void relation_reader_free(struct relation_reader *reader);
typedef struct relation_reader RelationReader;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RelationReader, relation_reader_free)

/* As the file states it. */
uint32_t relation_reader_row_count(const struct relation_reader *reader);

/* The row is borrowed. Its values fit their columns, but its ids have not been checked. */
typedef bool row_visitor(uint32_t id, const void *row, void *data, GError **error);

/* Visits every row in order, then checks the relation's checksum. */
bool relation_reader_scan(struct relation_reader *reader, row_visitor *visit, void *data,
                          GError **error);

/* Reads one row of a relation with no text. Release it with stored_release_row(). */
bool relation_reader_get(struct relation_reader *reader, uint32_t id, void *row, GError **error);

/* Reports that a row is invalid, and returns false. */
bool relation_reader_refuse(const struct relation_reader *reader, uint32_t id, GError **error);
