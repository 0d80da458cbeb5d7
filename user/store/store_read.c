#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "store/files.h"
#include "store/format.h"
#include "store/input_file.h"
#include "store/logs/timeline_log.h"
#include "store/logs/totals_log.h"
#include "store/migrate.h"
#include "store/store.h"

/* Each page is read once, so more would only cost page faults. */
#define CACHED_PAGES 16

struct loader {
    struct database *database;
    struct profile *profile;
    const struct relation *relation;
    struct relation_reader *reader;
    int format;
    uint64_t memory;
    uint64_t sums[MEASURE_COUNT]; /* of the totals */
};

static bool check_memory(const struct loader *loader, GError **error)
{
    if (loader->memory + (uint64_t)loader->profile->totals->len * TOTAL_MEMORY <=
        MAX_PROFILE_MEMORY)
        return true;
    return fail(error,
                "%s would need more than %llu GiB of memory, which is the limit\n"
                "record for a shorter time, or merge fewer files",
                loader->database->name, MAX_PROFILE_MEMORY >> 30);
}

static bool has_valid_ids(const struct loader *loader, const void *row)
{
    for (const struct stored_column *column = loader->relation->columns; column->name; column++) {
        if (column->target &&
            column_get_integer(column, row) >= stored_count(column->target, loader->profile))
            return false;
    }
    return true;
}

static size_t size_of_values(const struct relation *relation, const void *row)
{
    size_t size = 0;

    for (const struct stored_column *column = relation->columns; column->name; column++) {
        if (column->type == STORED_TEXT && *column_text(column, row))
            size += strlen(*column_text(column, row));
        else if (column->type == STORED_BYTES && *column_bytes(column, row))
            size += g_bytes_get_size(*column_bytes(column, row));
    }
    return size;
}

static uint32_t add_row(const struct loader *loader, const void *row)
{
    if (loader->relation != &contexts_relation)
        return stored_add(loader->relation, loader->profile, row);

    struct context context = *(const struct context *)row;
    migrate_context(loader->profile, loader->format, &context);
    return stored_add(&contexts_relation, loader->profile, &context);
}

static bool load_row(uint32_t id, const void *row, void *data, GError **error)
{
    struct loader *loader = data;
    const struct relation *relation = loader->relation;
    /* A row that repeats an interned one would shift every id after it. */
    bool added = relation == &totals_relation
                     ? totals_add_block(loader->profile, row, loader->sums)
                     : has_valid_ids(loader, row) && add_row(loader, row) == id;

    if (!added)
        return relation_reader_refuse(loader->reader, id, error);
    loader->memory += size_of_values(relation, row);
    return check_memory(loader, error);
}

static bool load_relation(struct loader *loader, const struct relation *relation, GError **error)
{
    g_autoptr(RelationReader) reader = relation_reader_new(loader->database, relation, error);

    if (!reader)
        return false;
    loader->relation = relation;
    loader->reader = reader;
    loader->memory += relation_reader_row_count(reader) * (relation->row_size + ROW_MEMORY);
    if (!check_memory(loader, error))
        return false;
    if (relation != &timeline_relation)
        return relation_reader_scan(reader, load_row, loader, error);
    timeline_log_attach(loader->profile, g_steal_pointer(&reader));
    return true;
}

static bool check_stack_depths(const struct profile *profile, const char *name, GError **error)
{
    g_autofree uint16_t *depths = g_new0(uint16_t, profile_stack_count(profile));

    for (uint32_t id = 1; id < profile_stack_count(profile); id++) {
        depths[id] = depths[profile_stack(profile, id)->parent] + 1;
        if (depths[id] > MAX_STACK_DEPTH)
            return fail_damaged(error, name, "a stack is deeper than the limit of %d frames",
                                MAX_STACK_DEPTH);
    }
    return true;
}

static bool load(struct database *database, const struct relation *last, struct profile *profile,
                 GError **error)
{
    g_autoptr(sqlite3_stmt) format = database_prepare(database, error, "PRAGMA user_version");
    struct loader loader = {.database = database, .profile = profile};

    if (!format || (sqlite3_step(format) != SQLITE_ROW && !database_fail(database, error)))
        return false;
    loader.format = sqlite3_column_int(format, 0);
    for (size_t i = 0; relations[i]; i++) {
        if (!load_relation(&loader, relations[i], error))
            return false;
        if (relations[i] == last)
            break;
    }
    if (!last && !(load_relation(&loader, &totals_relation, error) &&
                   load_relation(&loader, &timeline_relation, error)))
        return false;
    if (!profile->recording.frequency_hz)
        return fail(error,
                    "%s holds no recording: ompbpf was stopped before it began\nrecord again",
                    database->name);
    return check_stack_depths(profile, database->name, error);
}

/* A last relation of NULL reads them all. */
static struct profile *read_up_to(const struct relation *last, const char *path, GError **error)
{
    g_autoptr(Database) database = input_file_open(path, error);
    g_autoptr(Profile) profile = profile_new();

    /* One transaction, as the file may still be growing. */
    if (!database || !database_run(database, error, "BEGIN") ||
        !relation_reader_check_schema(database, error) ||
        !database_run(database, error, "PRAGMA cell_size_check = ON; PRAGMA cache_size = %d",
                      CACHED_PAGES) ||
        !load(database, last, profile, error) || !database_run(database, error, "COMMIT"))
        return NULL;
    return g_steal_pointer(&profile);
}

char *profile_later_run(const char *path)
{
    g_autofree char *target =
        g_file_test(path, G_FILE_TEST_IS_SYMLINK) ? realpath(path, NULL) : NULL;
    g_autofree char *later = g_strconcat(target ?: path, NEW_SUFFIX, NULL);
    struct stat own;
    struct stat other;

    if (!is_profile(later) || stat(path, &own) != 0 || stat(later, &other) != 0 ||
        other.st_mtime < own.st_mtime)
        return NULL;

    /* A good profile is there only because its user named it so. */
    g_autoptr(Profile) head = profile_read_head(later, NULL);
    bool is_good = head && head->recording.complete && head->recording.samples &&
                   !ending_is_failure(head->recording.ending);
    return is_good ? NULL : g_steal_pointer(&later);
}

void profile_warn_of_later_run(const char *path)
{
    g_autofree char *later = profile_later_run(path);

    if (later)
        print_warning("%s is not the latest run: %s has one that is unfinished, empty or failed",
                      path, later);
}

struct profile *profile_read(const char *path, GError **error)
{
    profile_warn_of_later_run(path);
    return read_up_to(NULL, path, error);
}

struct profile *profile_read_part(const char *path, GError **error)
{
    return read_up_to(NULL, path, error);
}

struct profile *profile_read_head(const char *path, GError **error)
{
    return read_up_to(&frames_relation, path, error);
}

struct profile *profile_read_processes(const char *path, GError **error)
{
    return read_up_to(&processes_relation, path, error);
}
