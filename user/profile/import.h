/* Copies the rows of one profile into another, where they get new ids. */
#pragma once

#include "profile/stored_table.h"

struct import;

/* Copies the listed tables, but not the totals or the timeline. Fails if a table refuses a row. */
struct import *import_new(struct profile *into, const struct profile *from,
                          const struct stored_table *const *tables, GError **error);
void import_free(struct import *import);
typedef struct import Import;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Import, import_free)

/* The new id for each old one. */
const uint32_t *import_ids(const struct import *import, const struct stored_table *table);
