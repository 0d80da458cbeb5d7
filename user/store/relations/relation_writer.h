/* Keeps one relation of a file equal to a growing profile's, in the caller's transaction. */
#pragma once

#include "store/relations/relation.h"

struct database;
struct relation_writer;

/* Creates the relation that lists the others, with their row counts and checksums. */
bool relation_writer_create_contents(struct database *database, GError **error);

/* Creates the relation. Borrows database. */
struct relation_writer *relation_writer_new(struct database *database,
                                            const struct relation *relation, GError **error);
void relation_writer_free(struct relation_writer *writer);

/* Writes the rows that have changed since the last call. */
bool relation_writer_update(struct relation_writer *writer, struct profile *profile,
                            GError **error);

/* For a log, whose rows the profile does not hold: change them, then update `contents`. */
bool relation_writer_is_empty(const struct relation_writer *writer);
bool relation_writer_append(struct relation_writer *writer, const void *row, GError **error);
bool relation_writer_clear(struct relation_writer *writer, GError **error);
bool relation_writer_update_contents(struct relation_writer *writer, GError **error);
