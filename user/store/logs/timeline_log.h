/* A profile's timeline in its file: a row for each chunk. */
#pragma once

#include "store/relations/relation_reader.h"
#include "store/relations/relation_writer.h"

extern const struct relation timeline_relation;

/* Takes over the reader, from which the profile fetches chunks when they are needed. */
void timeline_log_attach(struct profile *profile, struct relation_reader *reader);

/* Writes every chunk that the profile has. A writer that goes on then has it forget them. */
bool timeline_log_append(struct relation_writer *writer, struct profile *profile, GError **error);
