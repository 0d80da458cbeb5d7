/* Copies the rows of one profile into another, where they get new ids. */
#pragma once

#include "store/relations/relation.h"

struct row_import;

/* Copies the listed relations. Fails if one refuses a row. */
struct row_import *import_new(struct profile *into, const struct profile *from,
                              const struct relation *const *relations, GError **error);
void import_free(struct row_import *import);
typedef struct row_import Import;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Import, import_free)

/* The new id for each old one. */
const uint32_t *import_ids(const struct row_import *import, const struct relation *relation);
