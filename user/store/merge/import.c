#include "store/merge/import.h"

#include "base/error.h"

struct row_import {
    GHashTable *ids; /* an array for each relation */
};

const uint32_t *import_ids(const struct row_import *import, const struct relation *relation)
{
    return g_hash_table_lookup(import->ids, relation);
}

static void translate_row(const struct row_import *import, const struct relation *relation,
                          void *row)
{
    for (const struct stored_column *column = relation->columns; column->name; column++) {
        if (column->target)
            column_set_integer(column, row,
                               import_ids(import, column->target)[column_get_integer(column, row)]);
    }
}

static bool import_relation(struct row_import *import, const struct relation *relation,
                            struct profile *into, const struct profile *from, GError **error)
{
    uint32_t count = stored_count(relation, from);
    uint32_t *ids = g_new0(uint32_t, count);
    g_autofree void *row = g_malloc0(relation->row_size);

    g_hash_table_insert(import->ids, (void *)relation, ids);
    for (uint32_t id = relation->first_id; id < count; id++) {
        stored_get(relation, from, id, row);
        translate_row(import, relation, row);
        ids[id] = relation->merge ? relation->merge(into, row) : stored_add(relation, into, row);
        if (ids[id] == NO_ROW)
            return fail(error, "row %u of the table %s cannot be merged", id, relation->name);
    }
    return true;
}

struct row_import *import_new(struct profile *into, const struct profile *from,
                              const struct relation *const *relations, GError **error)
{
    g_autoptr(Import) import = g_new(struct row_import, 1);

    import->ids = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (size_t i = 0; relations[i]; i++) {
        if (!import_relation(import, relations[i], into, from, error))
            return NULL;
    }
    return g_steal_pointer(&import);
}

void import_free(struct row_import *import)
{
    g_hash_table_unref(import->ids);
    g_free(import);
}
