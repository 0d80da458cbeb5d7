#include "profile/import.h"

#include "base/error.h"

struct import {
    GHashTable *ids; /* an array for each table */
};

const uint32_t *import_ids(const struct import *import, const struct stored_table *table)
{
    return g_hash_table_lookup(import->ids, table);
}

static void translate_row(const struct import *import, const struct stored_table *table, void *row)
{
    for (const struct stored_column *column = table->columns; column->name; column++) {
        if (column->target)
            column_set_integer(column, row,
                               import_ids(import, column->target)[column_get_integer(column, row)]);
    }
}

static bool import_table(struct import *import, const struct stored_table *table,
                         struct profile *into, const struct profile *from, GError **error)
{
    uint32_t count = stored_count(table, from);
    uint32_t *ids = g_new0(uint32_t, count);
    g_autofree void *row = g_malloc0(table->row_size);

    g_hash_table_insert(import->ids, (void *)table, ids);
    for (uint32_t id = table->first_id; id < count; id++) {
        stored_get(table, from, id, row);
        translate_row(import, table, row);
        ids[id] = table->merge ? table->merge(into, row) : stored_add(table, into, row);
        if (ids[id] == NO_ROW)
            return fail(error, "row %u of the table %s cannot be merged", id, table->name);
    }
    return true;
}

struct import *import_new(struct profile *into, const struct profile *from,
                          const struct stored_table *const *tables, GError **error)
{
    g_autoptr(Import) import = g_new(struct import, 1);

    import->ids = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (size_t i = 0; tables[i]; i++) {
        if (!tables[i]->write_log && !import_table(import, tables[i], into, from, error))
            return NULL;
    }
    return g_steal_pointer(&import);
}

void import_free(struct import *import)
{
    g_hash_table_unref(import->ids);
    g_free(import);
}
