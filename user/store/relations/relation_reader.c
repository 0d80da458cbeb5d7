#include "store/relations/relation_reader.h"

#include <string.h>

#include "store/database.h"
#include "store/relations/checksum.h"

#define MAX_TABLES 256
#define MAX_SCHEMA_STEPS 100000

struct relation_reader {
    struct database *database;
    const struct relation *relation;
    uint32_t rows;
    uint64_t names_hash;
    uint64_t checksum;
    sqlite3_stmt *select; /* of a range of ids; NULL if the file has no rows of it */
    int column_count;
    /* For each that it returns; NULL for those of later versions. */
    const struct stored_column **columns;
};

/* With one pair of brackets there is no room for an expression, such as a generated column. */
static bool is_plain_table(const char *sql)
{
    return sql && g_str_has_prefix(sql, "CREATE TABLE ") && strchr(sql, '(') == strrchr(sql, '(');
}

static int give_up(void *data G_GNUC_UNUSED)
{
    return 1;
}

static bool check_relations(struct database *database, GError **error)
{
    g_autoptr(sqlite3_stmt) relations =
        database_prepare(database, error, "SELECT sql FROM sqlite_schema LIMIT %d", MAX_TABLES + 1);
    int count = 0;
    int result;

    if (!relations)
        return false;
    while ((result = sqlite3_step(relations)) == SQLITE_ROW) {
        if (++count > MAX_TABLES ||
            !is_plain_table((const char *)sqlite3_column_text(relations, 0)))
            return fail_damaged(error, database->name, "its schema is not a profile's");
    }
    return result == SQLITE_DONE || database_fail(database, error);
}

static bool check_contents(struct database *database, GError **error)
{
    g_autoptr(sqlite3_stmt) unlisted = database_prepare(
        database, error,
        "SELECT (SELECT count(*) FROM sqlite_schema WHERE name NOT IN "
        "(SELECT name FROM contents)) = 1 AND (SELECT count(*) FROM sqlite_schema) "
        "= (SELECT count(name) + 1 FROM contents)");

    if (!unlisted)
        return false;
    if (sqlite3_step(unlisted) != SQLITE_ROW)
        return database_fail(database, error);
    return sqlite3_column_int(unlisted, 0) ||
           fail_damaged(error, database->name, "its tables are not those that it lists");
}

bool relation_reader_check_schema(struct database *database, GError **error)
{
    sqlite3_progress_handler(database->connection, MAX_SCHEMA_STEPS, give_up, NULL);
    bool valid = check_relations(database, error) && check_contents(database, error);
    sqlite3_progress_handler(database->connection, 0, NULL, NULL);
    return valid;
}

static const struct stored_column *column_named(const struct relation *relation, const char *name)
{
    for (const struct stored_column *column = relation->columns; column->name; column++) {
        if (g_strcmp0(column->name, name) == 0)
            return column;
    }
    return NULL;
}

static bool prepare_select(struct relation_reader *reader, GError **error)
{
    reader->select = database_prepare(
        reader->database, error, "SELECT * FROM %s WHERE _rowid_ BETWEEN ? AND ? ORDER BY _rowid_",
        reader->relation->name);
    if (!reader->select)
        return false;

    int count = reader->column_count = sqlite3_column_count(reader->select);
    reader->columns = g_new0(const struct stored_column *, count);
    for (int i = 0; i < count; i++) {
        const char *name = sqlite3_column_name(reader->select, i);

        reader->columns[i] = column_named(reader->relation, name);
        reader->names_hash = checksum_name(reader->names_hash, name);
    }
    return true;
}

/* In a job's many small files, preparing statements is most of the work. */
static bool find_in_contents(struct relation_reader *reader, GError **error)
{
    struct database *database = reader->database;
    sqlite3_stmt *entry = database->find_in_contents =
        database->find_in_contents
            ?: database_prepare(database, error,
                                "SELECT row_count, checksum FROM contents WHERE name = ?");

    if (!entry)
        return false;
    sqlite3_bind_text(entry, 1, reader->relation->name, -1, SQLITE_STATIC);

    int result = sqlite3_step(entry);
    bool is_read = result == SQLITE_ROW || result == SQLITE_DONE || database_fail(database, error);
    if (result == SQLITE_ROW) {
        reader->rows = MIN((uint64_t)sqlite3_column_int64(entry, 0), INT32_MAX);
        reader->checksum = sqlite3_column_int64(entry, 1);
    }
    sqlite3_reset(entry);
    return is_read;
}

struct relation_reader *relation_reader_new(struct database *database,
                                            const struct relation *relation, GError **error)
{
    g_autoptr(RelationReader) reader = g_new0(struct relation_reader, 1);

    reader->database = database_ref(database);
    reader->relation = relation;
    return find_in_contents(reader, error) && (!reader->rows || prepare_select(reader, error))
               ? g_steal_pointer(&reader)
               : NULL;
}

void relation_reader_free(struct relation_reader *reader)
{
    if (!reader)
        return;
    sqlite3_finalize(reader->select);
    database_unref(reader->database);
    g_free(reader->columns);
    g_free(reader);
}

uint32_t relation_reader_row_count(const struct relation_reader *reader)
{
    return reader->rows;
}

bool relation_reader_refuse(const struct relation_reader *reader, uint32_t id, GError **error)
{
    return fail_damaged(error, reader->database->name, "row %u of the table %s is not valid", id,
                        reader->relation->name);
}

/* Folds the value into the row's hash, and stores it unless the column is NULL. */
static bool take_value(sqlite3_value *value, const struct stored_column *column, void *row,
                       uint64_t *hash)
{
    int type = sqlite3_value_type(value);

    if (type == SQLITE_INTEGER) {
        int64_t number = sqlite3_value_int64(value);

        *hash = checksum_integer(*hash, number);
        return !column || (column_is_integer(column) && column_set_integer(column, row, number));
    }

    const void *data = type == SQLITE_TEXT ? sqlite3_value_text(value) : sqlite3_value_blob(value);
    int size = sqlite3_value_bytes(value);
    *hash = checksum_bytes(*hash, data, size);
    if (!column)
        return true;
    if (column->type == STORED_TEXT && type == SQLITE_TEXT)
        *column_text(column, row) = data;
    else if (column->type == STORED_BYTES && type == SQLITE_BLOB)
        *column_bytes(column, row) = data ? g_bytes_new(data, size) : NULL;
    else
        return false;
    return true;
}

/* Insisting on the next id also ends a walk through b-tree pages that form a loop. */
static bool take_row(struct relation_reader *reader, uint32_t id, void *row, uint64_t *checksum,
                     GError **error)
{
    int result = sqlite3_step(reader->select);
    uint64_t hash = checksum_integer(reader->names_hash, id);

    memset(row, 0, reader->relation->row_size);
    if (result != SQLITE_ROW && result != SQLITE_DONE)
        return database_fail(reader->database, error);
    if (result == SQLITE_DONE || sqlite3_column_int64(reader->select, 0) != id)
        return fail_damaged(error, reader->database->name, "row %u of the table %s is missing", id,
                            reader->relation->name);
    for (int i = 1; i < reader->column_count; i++) {
        if (!take_value(sqlite3_column_value(reader->select, i), reader->columns[i], row, &hash)) {
            stored_release_row(reader->relation, row);
            return relation_reader_refuse(reader, id, error);
        }
    }
    if (checksum)
        *checksum += hash;
    return true;
}

static void select_range(struct relation_reader *reader, uint32_t first, uint32_t last)
{
    sqlite3_bind_int64(reader->select, 1, first);
    sqlite3_bind_int64(reader->select, 2, last);
}

bool relation_reader_scan(struct relation_reader *reader, row_visitor *visit, void *data,
                          GError **error)
{
    const struct relation *relation = reader->relation;
    g_autofree void *row = g_malloc(relation->row_size);
    uint32_t end = relation->first_id + reader->rows;
    uint64_t checksum = 0;
    bool valid = true;

    if (reader->rows)
        select_range(reader, relation->first_id, end - 1);
    for (uint32_t id = relation->first_id; valid && id < end; id++) {
        valid = take_row(reader, id, row, &checksum, error) && visit(id, row, data, error);
        stored_release_row(relation, row);
    }
    sqlite3_reset(reader->select);
    if (valid && checksum != reader->checksum)
        return fail_damaged(error, reader->database->name,
                            "the table %s does not match its checksum", relation->name);
    return valid;
}

bool relation_reader_get(struct relation_reader *reader, uint32_t id, void *row, GError **error)
{
    select_range(reader, id, id);
    bool found = take_row(reader, id, row, NULL, error);
    sqlite3_reset(reader->select);
    return found;
}
