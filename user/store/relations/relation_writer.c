#include "store/relations/relation_writer.h"

#include <string.h>

#include "store/database.h"
#include "store/relations/checksum.h"

struct relation_writer {
    struct database *database;
    const struct relation *relation;
    char *insert_sql;
    sqlite3_stmt *insert; /* or NULL */
    uint32_t rows;
    uint64_t names_hash;
    uint64_t checksum;
    GArray *hashes; /* of the stored rows, if they can change */
    bool changed;   /* since `contents` was written */
};

bool relation_writer_create_contents(struct database *database, GError **error)
{
    return database_run(database, error,
                        "CREATE TABLE contents(name TEXT, row_count INTEGER, checksum INTEGER)");
}

static const char *sql_type(const struct stored_column *column)
{
    if (column->type == STORED_TEXT)
        return "TEXT";
    return column->type == STORED_BYTES ? "BLOB" : "INTEGER";
}

struct relation_writer *relation_writer_new(struct database *database,
                                            const struct relation *relation, GError **error)
{
    g_autoptr(GString) columns = g_string_new("id INTEGER PRIMARY KEY");
    g_autoptr(GString) values = g_string_new("?");
    uint64_t names_hash = checksum_name(0, "id");

    for (const struct stored_column *column = relation->columns; column->name; column++) {
        g_string_append_printf(columns, ", \"%s\" %s", column->name, sql_type(column));
        g_string_append(values, ", ?");
        names_hash = checksum_name(names_hash, column->name);
    }
    if (!database_run(database, error, "CREATE TABLE %s(%s); INSERT INTO contents VALUES(%Q, 0, 0)",
                      relation->name, columns->str, relation->name))
        return NULL;

    struct relation_writer *writer = g_new(struct relation_writer, 1);
    *writer = (struct relation_writer){
        .database = database,
        .relation = relation,
        .insert_sql = g_strdup_printf("REPLACE INTO %s VALUES(%s)", relation->name, values->str),
        .names_hash = names_hash,
        .hashes = g_array_new(FALSE, TRUE, sizeof(uint64_t)),
    };
    return writer;
}

void relation_writer_free(struct relation_writer *writer)
{
    sqlite3_finalize(writer->insert);
    g_free(writer->insert_sql);
    g_array_unref(writer->hashes);
    g_free(writer);
}

/* The contents of a text or bytes column. Never NULL. */
static const void *column_data(const struct stored_column *column, const void *row, size_t *size)
{
    const void *data = NULL;

    *size = 0;
    if (column->type == STORED_BYTES && *column_bytes(column, row)) {
        data = g_bytes_get_data(*column_bytes(column, row), size);
    } else if (column->type == STORED_TEXT && *column_text(column, row)) {
        data = *column_text(column, row);
        *size = strlen(data);
    }
    return data ? data : "";
}

static uint64_t hash_row(const struct relation_writer *writer, uint32_t id, const void *row)
{
    uint64_t hash = checksum_integer(writer->names_hash, id);

    for (const struct stored_column *column = writer->relation->columns; column->name; column++) {
        if (column_is_integer(column)) {
            hash = checksum_integer(hash, column_get_integer(column, row));
        } else {
            size_t size;
            const void *data = column_data(column, row, &size);

            hash = checksum_bytes(hash, data, size);
        }
    }
    return hash;
}

static int bind_column(sqlite3_stmt *statement, int position, const struct stored_column *column,
                       const void *row)
{
    if (column_is_integer(column))
        return sqlite3_bind_int64(statement, position, column_get_integer(column, row));

    size_t size;
    const void *data = column_data(column, row, &size);
    if (column->type == STORED_BYTES)
        return sqlite3_bind_blob64(statement, position, data, size, SQLITE_STATIC);
    return sqlite3_bind_text64(statement, position, data, size, SQLITE_STATIC, SQLITE_UTF8);
}

/* The connection changes when the file is renamed. */
static bool prepare_insert(struct relation_writer *writer, GError **error)
{
    if (sqlite3_db_handle(writer->insert) != writer->database->connection) {
        sqlite3_finalize(writer->insert);
        writer->insert = database_prepare(writer->database, error, "%s", writer->insert_sql);
    }
    return writer->insert;
}

static bool put_row(struct relation_writer *writer, uint32_t id, const void *row, GError **error)
{
    int position = 1;

    if (!prepare_insert(writer, error))
        return false;
    sqlite3_bind_int64(writer->insert, position++, id);
    for (const struct stored_column *column = writer->relation->columns; column->name; column++) {
        if (bind_column(writer->insert, position++, column, row))
            return database_fail(writer->database, error);
    }
    writer->changed = true;
    return database_step(writer->database, writer->insert, error);
}

bool relation_writer_is_empty(const struct relation_writer *writer)
{
    return writer->rows == 0;
}

bool relation_writer_append(struct relation_writer *writer, const void *row, GError **error)
{
    uint32_t id = writer->relation->first_id + writer->rows++;

    writer->checksum += hash_row(writer, id, row);
    return put_row(writer, id, row, error);
}

bool relation_writer_clear(struct relation_writer *writer, GError **error)
{
    if (!writer->rows)
        return true;
    writer->rows = 0;
    writer->checksum = 0;
    writer->changed = true;
    g_array_set_size(writer->hashes, 0);
    return database_run(writer->database, error, "DELETE FROM %s", writer->relation->name);
}

static bool append_new_rows(struct relation_writer *writer, const struct profile *profile,
                            void *row, GError **error)
{
    const struct relation *relation = writer->relation;
    uint32_t count = stored_count(relation, profile);

    for (uint32_t id = relation->first_id + writer->rows; id < count; id++) {
        stored_get(relation, profile, id, row);
        if (!relation_writer_append(writer, row, error))
            return false;
    }
    return true;
}

static bool replace_changed_rows(struct relation_writer *writer, const struct profile *profile,
                                 void *row, GError **error)
{
    const struct relation *relation = writer->relation;
    uint32_t rows = stored_count(relation, profile) - relation->first_id;

    if (rows < writer->rows && !relation_writer_clear(writer, error))
        return false;
    g_array_set_size(writer->hashes, rows);
    for (uint32_t i = 0; i < rows; i++) {
        uint64_t *stored = &g_array_index(writer->hashes, uint64_t, i);

        stored_get(relation, profile, relation->first_id + i, row);
        uint64_t hash = hash_row(writer, relation->first_id + i, row);
        if (i < writer->rows && hash == *stored)
            continue;
        writer->checksum += hash - *stored;
        *stored = hash;
        if (!put_row(writer, relation->first_id + i, row, error))
            return false;
    }
    writer->rows = rows;
    return true;
}

bool relation_writer_update_contents(struct relation_writer *writer, GError **error)
{
    if (!writer->changed)
        return true;
    writer->changed = false;
    return database_run(writer->database, error,
                        "UPDATE contents SET row_count = %u, checksum = %lld WHERE name = %Q",
                        writer->rows, (long long)writer->checksum, writer->relation->name);
}

bool relation_writer_update(struct relation_writer *writer, struct profile *profile, GError **error)
{
    g_autofree void *row = g_malloc0(writer->relation->row_size);
    bool written = writer->relation->append_only
                       ? append_new_rows(writer, profile, row, error)
                       : replace_changed_rows(writer, profile, row, error);

    return written && relation_writer_update_contents(writer, error);
}
